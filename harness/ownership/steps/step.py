"""What a step is, and what it records as it works."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

from harness.ownership.deployment import Deployment
from harness.ownership.terms import TENANT

Choices = Mapping[str, Sequence[str]]  # row ids, for "metadata" and "template"


class Work:
    def __init__(self, deployment: Deployment, choices: Choices) -> None:
        self.deployment, self.session, self.choices = deployment, deployment.session, choices
        self.summary: Counter[str] = Counter()
        self.attributed: Counter[str] = Counter()
        self.removed: Counter[str] = Counter()
        self.blockers: list[dict[str, str | None]] = []
        self.notes: list[str] = []

    def block(self, table: str, ids: Iterable[object], reason: str) -> None:
        """One blocker a row; None stands for the whole table."""
        self.blockers += [{"table": table, "id": None if each is None else str(each), "reason": reason} for each in ids]

    def remove(self, table: str, where: str, counted_as: str) -> None:
        count = self.deployment.delete(table, where)
        self.removed[table] += count
        self.summary[counted_as] += count

    def switch(self, kind: str, name: str, *, active: bool) -> None:
        """Record that a declared item is on or off."""
        table, key = "sys_metadata_activation", {"metadata_type": kind, "name": name}
        if self.deployment.count(table, self.session.matching(key)):
            self.session.update(table, {"active": active}, self.session.matching(key))
        else:
            self.deployment.create(table, **key, active=active)

    def keep_as_custom(self, table: str, kind: str, row: Mapping[str, object]) -> None:
        """An edited copy of a declared item lives on under its own name, and the declaration is switched off."""
        name = f"{row['name']}_custom"
        if self.deployment.count(table, self.session.matching({"name": name, TENANT: row[TENANT]})):
            self.block(table, [row["id"]], f"it must be renamed {name}, and that name is taken: rename the other")
            return
        self.session.update(table, {"name": name, "managed_by": "admin"}, self.session.matching({"id": row["id"]}))
        self.switch(kind, str(row["name"]), active=False)
        self.summary["renamed"] += 1


@dataclass(frozen=True)
class CeremonyStep:
    name: str
    run: Callable[[Work], None]
    again: Callable[[Work], None] | None = None  # what a rerun still does once the step is checkpointed
    is_ddl: bool = False
