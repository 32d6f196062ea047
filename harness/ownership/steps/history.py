"""Step 11: each organization numbered its own history, and one numbering must now hold it all."""

from collections import defaultdict
from collections.abc import Sequence

from harness.ownership.indexes import duplicates
from harness.ownership.registry import IndexSpec, Part
from harness.ownership.steps.step import Work
from harness.ownership.terms import TENANT

TABLE = "sys_metadata_history"

_NUMBERINGS = {"event_seq": (), "version": ("type", "name")}  # a column, and what it counts within


def renumber(work: Work) -> None:
    if not work.deployment.has(TABLE, TENANT):
        return
    for column, within in _NUMBERINGS.items():
        _shift_ranges(work, column, within)
        if found := duplicates(work.session, TABLE, IndexSpec("", tuple(map(Part, (*within, column))), unique=True)):
            work.block(TABLE, [None], found)


def _shift_ranges(work: Work, column: str, within: Sequence[str]) -> None:
    """Put each organization's range above the unowned one and those before it, unless it is there already."""
    session, names = work.session, ", ".join([*within, TENANT])
    tops: dict[tuple[object, ...], float] = defaultdict(lambda: float("-inf"))
    for low, high, *item, owner in session.rows(
        f"SELECT MIN({column}), MAX({column}), {names} FROM {TABLE} WHERE {column} IS NOT NULL "
        f"GROUP BY {names} ORDER BY {TENANT} IS NOT NULL, MIN({column}), {TENANT}"
    ):
        shift = max(tops[tuple(item)] - low + 1, 0)
        if shift:
            rows = session.matching({**dict(zip(within, item, strict=True)), TENANT: owner})
            # By way of numbers that no row has, for a unique index is checked row by row.
            away = high - low + 1
            session.execute(f"UPDATE {TABLE} SET {column} = {column} - {away} WHERE {rows}")
            work.summary["shifted"] += session.execute(
                f"UPDATE {TABLE} SET {column} = {column} + {away + shift} WHERE {rows}"
            )
        tops[tuple(item)] = high + shift
