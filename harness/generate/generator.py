"""Insert one row with its parents: propose values, and change those that the engine refuses."""

import logging
from collections.abc import Collection, Mapping, Sequence

from harness.checks.secrecy import without_secret_keys
from harness.engines import DatabaseError, Session
from harness.errors import unknown
from harness.generate.drafts import RowDraft
from harness.generate.plan import LongChainError, NoParentError, RowPlan
from harness.generate.profiles import Profiles
from harness.generate.rows import DEFAULT, Insertion, Row, advances, in_groups, inserts
from harness.generate.rules import Guidance
from harness.generate.search import RefusedError, RowSearch
from harness.generate.values import ColumnValues
from harness.schema import Catalog, Column, Table

logger = logging.getLogger(__name__)

MOST_REFUSALS = 400  # of one row

_LONGEST_REASON = 400  # characters


class Generator:
    """It writes through the session, with its rights, and turns on any constraint that the session leaves off.

    Make it outside any transaction, where SQLite lets keys be turned on. `insert` may then be called inside one.
    It remembers the rows that it has read and made, so make a new one after rolling any of them back.
    """

    def __init__(
        self,
        session: Session,
        catalog: Catalog,
        guidance: Guidance | None = None,
        *,
        ledgers: Collection[str] = (),
        seed: int = 0,
    ) -> None:
        """No parent is made in `ledgers`."""
        self.session, self.catalog = session, catalog
        self.profiles = Profiles(session, catalog, guidance or Guidance(), ledgers, seed)
        session.engine.filling.prepare(session)

    def insert(
        self,
        table: str,
        pinned: Mapping[str, object] | None = None,
        *,
        most_refusals: int = MOST_REFUSALS,
        like: Mapping[str, object] | None = None,
        is_odd: bool = False,
    ) -> Insertion:
        """All the rows are inserted, or none. A pinned key gets a parent if the engine needs one and it has none.

        The other values are taken from the row `like` where they may be. An odd row is never chosen as a parent.
        """
        found = self._table(table)
        pinned = {self._column(found, name).name: value for name, value in (pinned or {}).items()}
        profile = self.profiles.of(found.name)
        root = RowDraft(profile)
        root.like = like or root.like
        tenants = self.profiles.tenants
        fixed = self._tenant_fixed_by(root, pinned)
        tenant = fixed[0] if fixed else tenants[profile.asked % len(tenants)]
        search = RowSearch(self.profiles, root, tenant, bool(fixed), most_refusals)
        profile.asked += 1
        while not root.is_given_up:
            try:
                plan = RowPlan(self.profiles, root, pinned, search.tenant)
                rows = self._write(plan)
            except LongChainError as error:
                return Insertion(reason=str(error))
            except NoParentError as error:
                search.change(RefusedError([error.draft], str(error), error.link.columns))
            except RefusedError as error:
                self.session.engine.filling.prepare(self.session)  # a cycle may have failed with its keys off
                search.change(error)
            else:
                for draft, row in zip(plan.drafts, rows, strict=True):
                    known = draft.profile.as_known(row.values, plan.tenant, is_odd and draft is root)
                    draft.profile.known.append(known)
                return Insertion(rows, rows[-1])
        reason = without_secret_keys(search.reason)[:_LONGEST_REASON]
        if not pinned and not profile.known and most_refusals >= MOST_REFUSALS:
            self.profiles.closed[found.name] = reason
        return Insertion(reason=reason)

    def values_of(self, table: str, column: str) -> ColumnValues:
        """Its `stored`, `choices`, `checked`, `form` and `admits` say which values are worth pinning."""
        found = self._table(table)
        return self.profiles.of(found.name).columns[self._column(found, column).name]

    def _table(self, name: str) -> Table:
        if (table := self.catalog.table(name)) is None or table.name not in self.catalog.tables:
            raise unknown("table", name, self.catalog.tables)
        return table

    def _column(self, table: Table, name: str) -> Column:
        if (column := table.column(name)) is None or column.generated:
            raise unknown(f"column of {table.name}", name, [each.name for each in table.columns if not each.generated])
        return column

    def _tenant_fixed_by(self, root: RowDraft, pinned: Mapping[str, object]) -> list[object]:
        """The tenant that is pinned, or that of a parent which is. Empty if it is free."""
        profile = root.profile
        if not pinned:
            return []
        if profile.owner and profile.owner in pinned and pinned[profile.owner] is not DEFAULT:
            return [pinned[profile.owner]]
        for link in self.profiles.links(profile.table.name):
            pairs = zip(link.columns, link.target_columns, strict=True)
            key = {target: pinned[name] for name, target in pairs if pinned.get(name, DEFAULT) not in (None, DEFAULT)}
            if key and link.target and (target := self.profiles.of(link.target)).owner and (parent := target.find(key)):
                return [parent.tenant]
        return []

    def _write(self, plan: RowPlan) -> list[Row]:
        rows = [_row_of(draft, plan.tenant) for draft in plan.drafts]
        if len(rows) == 1 and not plan.drafts[0].profile.conditions and not self.session.engine.filling.refusal_aborts:
            self._write_group(plan.drafts, rows, plan.tenant)  # one plain INSERT is undone by its own failure
            return rows
        is_committing = False
        try:
            with self.session.transaction():
                start = 0
                for group in in_groups(rows):
                    self._write_group(plan.drafts[start : start + len(group)], group, plan.tenant)
                    start += len(group)
                is_committing = True
        except DatabaseError as error:
            if not is_committing:
                raise
            roll_back(self.session)
            raise RefusedError(plan.drafts, str(error)) from None
        return rows

    def _write_group(self, drafts: Sequence[RowDraft], rows: Sequence[Row], tenant: object) -> None:
        session, engine = self.session, self.session.engine
        before = [draft.profile.breaches() for draft in drafts]
        try:
            for row in rows:
                engine.filling.act_for(session, self.catalog, row.table, tenant)
            if len(rows) > 1:
                self._write_cycle(drafts, rows)
                self._check_cycle(drafts)
            elif not session.execute(inserts(engine, rows)[0]):
                raise RefusedError(drafts, "the INSERT succeeded, but a trigger or a rule kept the row out")
            for statement in advances(engine, rows):
                session.execute(statement)
        except DatabaseError as error:
            raise self._as_refusal(drafts, error) from None
        self._require_suites_checks(drafts, before)

    def _require_suites_checks(self, drafts: Sequence[RowDraft], before: Sequence[Sequence[int]]) -> None:
        """`before` has each row's counts of breaches, as they were before its INSERT."""
        for draft, earlier in zip(drafts, before, strict=True):
            for check, was, now in zip(draft.profile.checks, earlier, draft.profile.breaches(), strict=True):
                if now > was:
                    raise RefusedError([draft], f"no row was found that meets the suite's check {check}")

    def _write_cycle(self, drafts: Sequence[RowDraft], rows: Sequence[Row]) -> None:
        engine = self.session.engine
        for statement in inserts(engine, rows):
            try:
                self.session.execute(statement)
            except DatabaseError as error:
                pairs = zip(drafts, rows, strict=True)
                inside = [draft for draft, row in pairs if inserts(engine, [row])[0] in statement]
                raise self._as_refusal(inside or drafts, error) from None

    def _as_refusal(self, drafts: Sequence[RowDraft], error: DatabaseError) -> Exception:
        """Unless the server is at fault, and no other row would do better."""
        if remedy := self.session.engine.remedy(error):
            return DatabaseError(f"{error}. {remedy}")
        return RefusedError(drafts, str(error))

    def _check_cycle(self, drafts: Sequence[RowDraft]) -> None:
        """An engine may not have checked these keys, and a trigger may have changed a parent's."""
        for draft in drafts:
            for link in self.profiles.links(draft.profile.table.name):
                key = dict(zip(link.target_columns, map(draft.values.get, link.columns), strict=True))
                if link.is_guess or any(value is None or value is DEFAULT for value in key.values()):
                    continue
                if not self.profiles.of(link.target).find(key):
                    raise RefusedError([draft], f"its foreign key to {link.target} finds no row", link.columns)


def roll_back(session: Session) -> None:
    """SQLite keeps a transaction open when a deferred key fails its COMMIT."""
    try:
        session.execute("ROLLBACK")
    except DatabaseError as error:
        logger.debug("There was nothing to roll back: %s", error)


def _row_of(draft: RowDraft, tenant: object) -> Row:
    profile = draft.profile
    values = {name: value for name, value in draft.values.items() if value is not DEFAULT}
    for name, value in values.items():
        is_callers = draft.child is None and name in draft.pinned
        for rule in profile.columns[name].rules:
            if not is_callers and not rule.admits(value):
                raise RefusedError([draft], f"no value of {name} was found that meets {rule.line()}", [name])
    if names := profile.repeated(values, draft.pinned):
        raise RefusedError([draft], f"no row was found that differs from all others in {', '.join(names)}", names)
    return Row(profile.table, values, draft.is_deferred, tenant)
