"""Decide what to change after a row was refused."""

from collections.abc import Sequence

from harness.generate.conditions import has_word
from harness.generate.drafts import RowDraft
from harness.generate.profiles import Profiles
from harness.generate.rows import DEFAULT

_REFUSALS_A_CHECK = 20
_ROWS_RETRIED = 5  # a row with all its parents may be refused this many times as often as one row
_TRUSTED_REFUSALS = 12  # after these, other columns are changed than those that an error seems to name


class RefusedError(Exception):
    def __init__(self, drafts: Sequence[RowDraft], reason: str, columns: Sequence[str] = ()) -> None:
        super().__init__(reason)
        self.drafts, self.columns = drafts, columns


class RowSearch:
    def __init__(
        self, profiles: Profiles, root: RowDraft, tenant: object, is_tenant_fixed: bool, most_refusals: int
    ) -> None:
        self.most_refusals = most_refusals
        self.profiles, self.root, self.tenant, self.is_tenant_fixed = profiles, root, tenant, is_tenant_fixed
        self._last = root
        self._refusals = 0

    @property
    def reason(self) -> str:
        if self.root.reasons:
            return self.root.reason
        return f"it needs a row of {self._last.profile.table.name}, and none can be made: {self._last.reason}"

    def change(self, refusal: RefusedError) -> None:
        error = str(refusal)
        draft = self._last = max(refusal.drafts, key=lambda each: _likelihood(each, error))
        names, is_certain = draft.suspects(error)
        if refusal.columns:
            names, is_certain = list(refusal.columns), True
        if "foreign key" in error.lower():
            self._read_parents_again(draft)
        if not is_certain and draft.reasons.total() > _TRUSTED_REFUSALS and draft.profile.random.random() < 0.3:
            names = list(draft.profile.columns)
        self._change_columns(draft, names, is_certain)
        self._refusals += 1
        if draft.reasons.total() >= self._allowed(draft):
            draft.is_given_up = True
        if self._refusals >= _ROWS_RETRIED * max(self._allowed(draft), self._allowed(self.root)):
            self.root.is_given_up = True

    def _allowed(self, draft: RowDraft) -> int:
        """The engine names one failing check at a time, so each check takes its own turns."""
        return self.most_refusals + _REFUSALS_A_CHECK * len(draft.profile.conditions)

    def _change_columns(self, draft: RowDraft, names: Sequence[str], is_certain: bool) -> None:
        profile = draft.profile
        names = [name for name in dict.fromkeys(names) if name in profile.columns]
        free = [name for name in names if name not in draft.pinned and name != profile.owner]
        is_stuck = draft.reasons.total() > _TRUSTED_REFUSALS and profile.random.random() < 0.2
        if profile.owner in names and not self.is_tenant_fixed and (is_stuck or not free):
            self._change_tenant(draft, profile.owner)
        elif free:
            draft.redraw(free)
        elif draft.child and draft.link and not set(draft.link.columns) <= {*draft.child.pinned}:
            draft.child.reasons[f"it needs a row of {profile.table.name}, and none can be made: {draft.reason}"] += 1
            self._change_columns(draft.child, draft.link.columns, is_certain)
        elif is_certain or draft.reasons.total() > _TRUSTED_REFUSALS:
            draft.is_given_up = True
        elif others := [name for name in profile.columns if name not in draft.pinned]:
            draft.redraw(others)

    def _change_tenant(self, draft: RowDraft, owner: str) -> None:
        """To another that is known, and failing that to a new one."""
        random = draft.profile.random
        draft.redraw([owner])
        others = [tenant for tenant in self.profiles.tenants if tenant != self.tenant]
        tenant = random.choice(others) if others and draft.tries[owner] < 3 else draft.drawn(owner)
        if tenant is not None and tenant is not DEFAULT:
            self.tenant = tenant

    def _read_parents_again(self, draft: RowDraft) -> None:
        """A trigger may have changed or removed them."""
        for link in self.profiles.links(draft.profile.table.name):
            if link.target and not link.is_guess:
                target = self.profiles.of(link.target)
                target.known = target.read(newest=True)


def _likelihood(draft: RowDraft, error: str) -> tuple[bool, float]:
    """That the error is about this row, of several in one statement. An error may quote the row's values."""
    quoted = sum(has_word(error, str(value)) for value in draft.values.values())
    return has_word(error, draft.profile.table.bare_name), quoted + 2 * draft.profile.random.random()
