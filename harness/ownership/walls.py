"""The wall between tenants: which rows a caller may see or touch, and who hears of a bulk write."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from harness.engines import Session
from harness.ownership.deployment import Deployment
from harness.ownership.terms import TENANT, RefusalError

Event = dict[str, Any]


@dataclass(frozen=True)
class Caller:
    memberships: Sequence[str] = ()
    active: str | None = None
    is_platform_admin: bool = False
    is_system: bool = False


@dataclass(frozen=True)
class Wall:
    """Reads and writes as one caller. `where` gives each column's value, and can only narrow the wall."""

    session: Session
    posture: str
    caller: Caller
    tenantless: Sequence[str] = ("sys_sso_provider",)  # beside the tables that have no tenant column
    crossable: Sequence[str] = ()  # where a platform admin may cross

    def read(self, table: str, **where: object) -> list[dict[str, Any]]:
        condition = self._condition(self._scope(table), where)
        return self.session.records(f"SELECT * FROM {self.session.quote(table)} WHERE {condition}")

    def update(self, table: str, values: Mapping[str, object], **where: object) -> Event:
        scope = self._scope(table)
        if scope is not None and TENANT in map(str.lower, values):
            raise RefusalError("owner-change", "Behind a wall, an update cannot give rows to another organization.")
        return _event("updated", table, scope, self.session.update(table, values, self._condition(scope, where)))

    def delete(self, table: str, **where: object) -> Event:
        scope = self._scope(table)
        deleted = self.session.execute(f"DELETE FROM {self.session.quote(table)} WHERE {self._condition(scope, where)}")
        return _event("deleted", table, scope, deleted)

    def _scope(self, table: str) -> list[str] | None:
        """The organizations whose rows the caller reaches. None is no wall, and an empty list denies all."""
        caller = self.caller
        crosses = caller.is_system or (caller.is_platform_admin and table in self.crossable)
        if self.posture == "single" or crosses:
            return None
        if table in self.tenantless or TENANT not in self.session.columns_of(table):
            return None
        organizations = [caller.active] if self.posture == "isolated" else caller.memberships
        scope = {name for name in organizations if name}
        for name in scope:  # before any write, whose event would carry it
            asserted_organization({"organizationId": name})
        return sorted(scope)

    def _condition(self, scope: list[str] | None, where: Mapping[str, object]) -> str:
        wall = "" if scope is None else f"{TENANT} IN {self.session.among(scope)} AND "
        return wall + self.session.matching(where)


def _event(verb: str, table: str, scope: list[str] | None, count: int) -> Event:
    """`organizationId` asserts that every row was that organization's, so only a wall of one can give it."""
    asserted = {"organizationId": scope[0]} if scope and len(scope) == 1 else {}
    return {"type": f"data.records.{verb}", "object": table, "matched": count, **asserted}


def recipients(event: Event, subscribers: Iterable[str | None]) -> list[str | None]:
    """A subscriber is an organization's id, or None for one that listens to the whole deployment."""
    asserted = asserted_organization(event)
    return [subscriber for subscriber in subscribers if subscriber in (None, asserted)]


def asserted_organization(event: Event) -> str | None:
    """Only a missing key says "not asserted". A malformed event is refused, and so reaches nobody."""
    if "organizationId" not in event:
        return None
    value = event["organizationId"]
    if not isinstance(value, str) or not value:
        detail = f"A bulk event's organizationId is {value!r}. Give one non-empty string, or leave the key out."
        raise RefusalError("bad-event", detail)
    return value


def hidden_rows(deployment: Deployment) -> Iterator[dict[str, Any]]:
    """No member reaches a row that has no owner, or whose owner does not exist."""
    unreachable = f"({TENANT} IN (SELECT id FROM sys_organization WHERE id <> '')) IS NOT TRUE"
    if not deployment.walled:
        return
    for table in deployment.catalog.base_tables:
        is_walled = table.column(TENANT) and table.name not in Wall.tenantless
        if is_walled and (count := deployment.count(table.name, unreachable)):
            yield {
                "table": table.name,
                "count": count,
                "rows": [{"id": each} for each in deployment.ids(table, unreachable)],
            }
