"""Choose the commit that a branch is judged against."""

from dataclasses import dataclass

from harness.checking.repository import Repository
from harness.errors import InputError
from harness.wording import counted, guess

_USUAL_BRANCHES = ("main", "master")
_DEEPEN = (
    "Fetch the history with `git fetch --unshallow origin '+refs/heads/*:refs/remotes/origin/*'`, "
    "or with `fetch-depth: 0` in GitHub's checkout action"
)


@dataclass(frozen=True)
class Base:
    commit: str
    how: str  # it was chosen
    remark: str = ""

    def __str__(self) -> str:
        return f"{self.commit[:10]} ({self.how})"


def find_base(repository: Repository, ref: str | None) -> Base:
    """As in `git diff`, REF... is the merge base with REF."""
    head = repository.commit_of("HEAD")
    if head is None:
        raise InputError("This branch has no commit yet, so there is no base. Commit the old release first.")
    if ref is None:
        branch, why = _default_branch(repository)
        return _merge_base(repository, head, branch, f"the merge base with {branch}, {why}")
    if ref.endswith("..."):
        return _merge_base(repository, head, ref[:-3], f"the merge base with {ref[:-3]}")
    commit, remark = _commit_of(repository, ref), ""
    ahead = int(repository.git("rev-list", "--count", f"{head}..{commit}"))
    if ahead and not repository.is_shallow:
        remark = (
            f"{ref} has {counted(ahead, 'commit')} that this branch lacks. For their merge base, give --base {ref}..."
        )
    return Base(commit, ref, remark)


def _commit_of(repository: Repository, ref: str) -> str:
    if commit := repository.commit_of(ref):
        return commit
    if repository.is_shallow:
        raise InputError(f"This clone is shallow, and does not have the base {ref!r}. {_DEEPEN}.")
    names = repository.git("for-each-ref", "--format=%(refname:short)").split()
    hint = f"Did you mean origin/{ref}?" if f"origin/{ref}" in names else guess(ref, names)
    raise InputError(
        f"Unknown base {ref!r}. Give --base a branch, a tag or a commit, or fetch it first. {hint}".strip()
    )


def _merge_base(repository: Repository, head: str, ref: str, how: str) -> Base:
    commit = repository.answer("merge-base", head, _commit_of(repository, ref))
    # A shallow clone of one branch takes that branch for the default, and the branch would be its own base.
    if repository.is_shallow and commit in (None, head):
        raise InputError(
            f"This clone is shallow, so it cannot show where this branch left {ref}. {_DEEPEN}, or give --base."
        )
    if commit is None:
        raise InputError(f"This branch shares no commit with {ref}. Name the old release's commit with --base.")
    remark = "The base is HEAD itself, so only what is not committed is judged." if commit == head else ""
    return Base(commit, how, remark)


def _default_branch(repository: Repository) -> tuple[str, str]:
    """With why it is taken for that. No remote is asked."""
    remotes = repository.git("remote").split()
    remote = "origin" if "origin" in remotes else next(iter(remotes), None)
    if remote:
        named = repository.answer("symbolic-ref", "--short", f"refs/remotes/{remote}/HEAD")
        for branch in filter(None, [named, *(f"{remote}/{name}" for name in _USUAL_BRANCHES)]):
            if repository.commit_of(branch):
                return branch, "the remote's default branch"
    else:
        for branch in _USUAL_BRANCHES:
            if repository.commit_of(f"refs/heads/{branch}"):
                return branch, "as there is no remote"
    if repository.is_shallow:
        raise InputError(f"This clone is shallow, and lacks the remote's default branch. {_DEEPEN}, or give --base.")
    if remote:
        raise InputError(
            f"This clone does not know the default branch of {remote}. "
            f"Run `git fetch {remote}` and `git remote set-head {remote} --auto`, or give --base."
        )
    raise InputError("This repository has no remote, and no branch main or master. Name the old release with --base.")
