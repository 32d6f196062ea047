"""Read a git repository. Nothing here writes to it."""

import os
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from harness.errors import HarnessError, InputError

_SUBMODULE = "160000"  # its mode in a tree
_QUIET = {"GIT_OPTIONAL_LOCKS": "0", "GIT_TERMINAL_PROMPT": "0", "GIT_LFS_SKIP_SMUDGE": "1", "LC_ALL": "C"}
_OF_ANOTHER_REPOSITORY = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_PREFIX")  # a hook is given these


class GitError(HarnessError):
    pass


@dataclass(frozen=True)
class Repository:
    root: Path

    @classmethod
    def around(cls, folder: Path) -> "Repository":
        try:
            return cls(Path(cls(folder).git("rev-parse", "--show-toplevel").removesuffix("\n")).resolve())
        except GitError as error:
            raise InputError(
                f"{folder} is in no git repository that can be read, and `check` builds the old store from a commit. "
                f"Run it in a clone, or give a store to `upgrade-harness run`. {error}"
            ) from None

    def git(self, *words: str, **variables: str) -> str:
        inherited = {name: value for name, value in os.environ.items() if name not in _OF_ANOTHER_REPOSITORY}
        try:
            ended = subprocess.run(
                ["git", "-C", self.root, *words],
                env=inherited | _QUIET | variables,
                stdin=subprocess.DEVNULL,
                capture_output=True,
            )
        except FileNotFoundError:
            raise HarnessError("`check` needs git, which is not on PATH. Install it.") from None
        if ended.returncode:
            raise GitError(f"git says: {os.fsdecode(ended.stderr).strip()}")
        return os.fsdecode(ended.stdout)

    def answer(self, *words: str) -> str | None:
        """To a question that git answers with one line, or with a failure."""
        try:
            return self.git(*words).strip()
        except GitError:
            return None

    def commit_of(self, ref: str) -> str | None:
        if "\0" in ref:
            return None
        return self.answer("rev-parse", "--verify", "--quiet", "--end-of-options", f"{ref}^{{commit}}")

    @property
    def is_shallow(self) -> bool:
        return self.answer("rev-parse", "--is-shallow-repository") == "true"

    def listed(self, command: str, *words: str) -> list[str]:
        return self.git(command, "-z", *words).split("\0")[:-1]

    def added_since(self, commit: str) -> list[Path]:
        """The files of the work tree that the commit lacks, without those that git ignores."""
        present = self.listed("ls-files", "--cached", "--others", "--exclude-standard")
        added = set(present).difference(self.listed("ls-tree", "-r", "--name-only", commit))
        return [Path(name) for name in sorted(added) if (self.root / name).is_file()]

    def files_with(self, text: str, commit: str) -> list[str]:
        found = self.answer("grep", "-z", "-I", "--files-with-matches", "--fixed-strings", "-e", text, commit) or ""
        return [name.removeprefix(f"{commit}:") for name in found.split("\0") if name]

    def export(self, commit: str, folder: Path) -> None:
        """Through an index of its own. `git archive` would leave out what is marked export-ignore."""
        folder.mkdir(parents=True, exist_ok=True)
        settings = ["-c", "core.splitIndex=false", "-c", "core.sparseCheckout=false", "-c", "core.fsmonitor=false"]
        settings += ["-c", f"core.hooksPath={os.devnull}"]
        with tempfile.TemporaryDirectory() as scratch:
            index = os.path.join(scratch, "index")  # noqa: PTH118
            self.git(*settings, "read-tree", commit, GIT_INDEX_FILE=index)
            self.git(*settings, "checkout-index", "--all", f"--prefix={folder}/", GIT_INDEX_FILE=index)
        for entry in self.listed("ls-tree", "-r", commit):
            described, _, name = entry.partition("\t")
            mode, _, pinned = described.split()
            if mode == _SUBMODULE and (self.root / name / ".git").exists():
                self._export_submodule(name, pinned, folder)

    def _export_submodule(self, name: str, commit: str, folder: Path) -> None:
        submodule = Repository(self.root / name)
        if not submodule.commit_of(commit):
            raise InputError(f"The submodule {name} lacks {commit[:10]}, which the base pins. Run `git fetch` in it.")
        submodule.export(commit, folder / name)
