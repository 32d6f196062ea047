"""A row for one table or view, for a caller that sends the statements itself and needs no parents."""

from collections.abc import Callable, Mapping

from harness.generate.drafts import RowDraft
from harness.generate.rows import DEFAULT
from harness.generate.tables import TableProfile

_REFUSALS, _REFUSALS_A_CHECK = 3, 30

Values = Mapping[str, object]


def lone_row(profile: TableProfile, refusal_of: Callable[[Values], str | None]) -> Values:
    """The first that is not refused, or else the very first. `refusal_of` tries one, and gives the engine's error."""
    draft = RowDraft(profile)
    first = None
    checks = sum(not condition.is_trigger for condition in profile.conditions)
    for _ in range(_REFUSALS + _REFUSALS_A_CHECK * checks):
        drawn = {name: draft.drawn(name, position) for position, name in enumerate(profile.columns)}
        draft.values = {name: None if value is DEFAULT else value for name, value in drawn.items()}
        first = first or draft.values
        error = refusal_of(draft.values)
        if error is None or not draft.values:
            return draft.values
        names = [name for name in draft.suspects(error)[0] if name in profile.columns]
        draft.redraw(names or list(profile.columns))
    return first or {}
