"""Choose the rows of one attempt: the row that was asked for, and the parents that it lacks."""

from collections.abc import Mapping, Sequence

from harness.generate.drafts import RowDraft
from harness.generate.kinds import fitted
from harness.generate.links import ParentLink
from harness.generate.profiles import Profiles
from harness.generate.rows import DEFAULT
from harness.generate.tables import KnownRow, TableProfile

LONGEST_CHAIN = 150  # of parents that are made for one row

_GUESSES_KEPT = 8  # a column that only looks like a key is an ordinary one after this many refusals
_WAYS = ("old", "new", "new", "null")  # to get a parent; a new one is twice as likely
_SEARCHED = 200  # of a parent's newest rows


class LongChainError(Exception):
    """No other values would make it shorter."""


class NoParentError(Exception):
    """A row needs a parent that cannot be had."""

    def __init__(self, draft: RowDraft, link: ParentLink, reason: str) -> None:
        super().__init__(f"it needs a row of {link.target or 'a table or key that does not exist'}, and {reason}")
        self.draft, self.link = draft, link


class RowPlan:
    def __init__(self, profiles: Profiles, root: RowDraft, pinned: Mapping[str, object], tenant: object) -> None:
        """All its rows are of one tenant."""
        self.profiles, self.tenant = profiles, tenant
        self.drafts: list[RowDraft] = []  # in the order of their INSERTs
        self._unfinished: list[RowDraft] = []
        self._awaited: list[RowDraft] = []  # unfinished ones that an earlier row points at
        self._add(root, pinned)

    def _add(self, draft: RowDraft, pinned: Mapping[str, object]) -> None:
        profile, links = draft.profile, self.profiles.links(draft.profile.table.name)
        draft.pinned, draft.values = pinned, dict(pinned)
        values = draft.values
        if profile.owner and profile.owner not in values:
            if self.tenant is None:
                values[profile.owner] = None
            elif (tenant := fitted(profile.columns[profile.owner].kind, self.tenant)) is not None:
                values[profile.owner] = tenant
        linked = {name for link in links if not self._is_drawn(draft, link) for name in link.columns}
        for position, name in enumerate(profile.columns):
            if name not in values and name not in linked:
                values[name] = draft.drawn(name, position)
        self._unfinished.append(draft)
        for link in links:
            self._follow(draft, link)
        self._unfinished.pop()
        draft.values = {name: values[name] if name in values else draft.drawn(name) for name in profile.columns}
        self._awaited = [awaited for awaited in self._awaited if awaited is not draft]
        draft.is_deferred = bool(self._awaited)
        self.drafts.append(draft)

    def _is_drawn(self, draft: RowDraft, link: ParentLink) -> bool:
        """Whether the link's own columns decide on its value, and the parent has to follow."""
        if not (draft.tries or draft.profile.rules):
            return False
        columns = [draft.profile.columns[name] for name in link.columns if name in draft.profile.columns]
        if any(rule.values or rule.min is not None or rule.max is not None for c in columns for rule in c.rules):
            return True
        tries = draft.tries_of(link)
        if link.is_guess and tries > _GUESSES_KEPT:
            return True
        return tries > 2 and draft.random_bits(link) % 5 == 0 and any(column.checked for column in columns)

    def _follow(self, draft: RowDraft, link: ParentLink) -> None:
        values, columns = draft.values, draft.profile.columns
        pairs = dict(zip(link.columns, link.target_columns, strict=True))
        if not pairs.keys() <= columns.keys():  # a generated column is among them, so only the engine can judge
            return
        given = {target: values[name] for name, target in pairs.items() if name in values}
        if any(value is None or value is DEFAULT for value in given.values()):
            return
        if link.is_guess and given and link.columns != (draft.profile.owner,):
            return
        open_names = [name for name in pairs if name not in values]
        optional = [name for name in open_names if columns[name].column.nullable and columns[name].admits(None)]
        is_null_wanted = any(rule.null for name in optional for rule in columns[name].rules)
        parent = None
        if link.target and not is_null_wanted:
            if open_names:
                parent = self._chosen_parent(draft, link, given, may_be_null=bool(optional))
            else:
                parent = self._named_parent(draft, link, given)
        if parent is not None:
            values.update({name: parent.get(pairs[name]) for name in open_names})
        elif optional:
            values.update(dict.fromkeys(optional))
        elif not link.is_guess:
            raise NoParentError(draft, link, self._why_closed(draft, link) or "none can be made")

    def _named_parent(
        self, draft: RowDraft, link: ParentLink, given: Mapping[str, object]
    ) -> Mapping[str, object] | None:
        """The row has its whole key already."""
        target = self.profiles.of(link.target)
        found = next((row for row in self._rows_of(target) if _suits(row, link, given)), None) or target.find(given)
        if found:
            return found.values
        return self._unfinished_parent(draft, link, given) or self._new_parent(draft, link, given)

    def _chosen_parent(
        self, draft: RowDraft, link: ParentLink, given: Mapping[str, object], may_be_null: bool
    ) -> Mapping[str, object] | None:
        target = self.profiles.of(link.target)
        if not all(name in target.columns for name in link.target_columns):  # only the engine knows a generated key
            target.known = target.read(newest=True)
        tries, bits = draft.tries_of(link), draft.random_bits(link)
        way_number, row_number = bits // 7, bits // 29  # two draws from one number
        rows = [row for row in self._of_tenant(target) if _suits(row, link, given)]
        # At first it takes a row that is there, or else NULL. After a refusal, any way may be the right one.
        way = "old" if tries == 0 else _WAYS[way_number % len(_WAYS)]
        if way == "null" and may_be_null:
            return None
        unused = self._unused(draft, link, rows)
        if way == "old" and unused:
            return unused[row_number % len(unused)].values
        if way == "old" and may_be_null and not rows:
            return None
        if link.is_guess and link.target == draft.profile.table.name:  # no row is its own parent unless it must be
            return rows[-1].values if rows else None
        is_inside_target = any(each.profile is target for each in self._unfinished[:-1])
        if (way == "old" or is_inside_target) and (unfinished := self._unfinished_parent(draft, link, given)):
            return unfinished
        made = self._new_parent(draft, link, given)
        if made is None and rows:
            return rows[row_number % len(rows)].values
        return made

    def _rows_of(self, target: TableProfile) -> list[KnownRow]:
        planned = [target.as_known(draft.values, self.tenant) for draft in self.drafts if draft.profile is target]
        return [*target.known[-_SEARCHED:], *planned]

    def _of_tenant(self, target: TableProfile) -> list[KnownRow]:
        """A row of a table with no tenant column may belong to none, and then serves all."""
        tenants = {str(self.tenant)} if target.owner else {str(self.tenant), str(None)}
        return [row for row in self._rows_of(target) if str(row.tenant) in tenants and not row.is_odd]

    def _unused(self, draft: RowDraft, link: ParentLink, rows: Sequence[KnownRow]) -> Sequence[KnownRow]:
        """Where a unique has nothing but keys to tell rows apart, each row takes a parent of its own."""
        profile = draft.profile
        uniques = [
            unique for unique in (*profile.uniques, *profile.distinct) if not set(unique).isdisjoint(link.columns)
        ]
        if not uniques:
            return rows
        linked = {name for each in self.profiles.links(profile.table.name) for name in each.columns} | {profile.owner}
        if not any(map(linked.issuperset, uniques)):
            return rows
        siblings = self._rows_of(profile)
        used = {tuple(row.values.get(name) for name in link.columns) for row in siblings}
        return [row for row in rows if tuple(row.values[name] for name in link.target_columns) not in used]

    def _unfinished_parent(
        self, draft: RowDraft, link: ParentLink, given: Mapping[str, object]
    ) -> Mapping[str, object] | None:
        """A row that is itself waiting for this one, which closes a cycle."""
        for other in self._unfinished:
            if other.profile.table.name != link.target or not other.profile.columns.keys() >= set(link.target_columns):
                continue
            if any(str(other.values.get(name, value)) != str(value) for name, value in given.items()):
                continue
            for name in link.target_columns:
                if name not in other.values:
                    other.values[name] = given[name] if name in given else other.drawn(name)
            if other is not draft and not link.is_guess:
                self._awaited.append(other)
            return other.values
        return None

    def _new_parent(
        self, draft: RowDraft, link: ParentLink, given: Mapping[str, object]
    ) -> Mapping[str, object] | None:
        target = self.profiles.of(link.target)
        if self._why_closed(draft, link) or sum(each.profile is target for each in self._unfinished) > 1:
            return None
        if len(self._unfinished) > LONGEST_CHAIN:
            if link.is_guess:
                return None
            raise LongChainError(f"its chain of new parents is longer than the limit of {LONGEST_CHAIN}")
        if link not in draft.parents:
            draft.parents[link] = RowDraft(target, draft, link)
        self._add(draft.parents[link], {name: value for name, value in given.items() if name in target.columns})
        return draft.parents[link].values

    def _why_closed(self, draft: RowDraft, link: ParentLink) -> str | None:
        parent = draft.parents.get(link)
        reason = parent.reason if parent and parent.is_given_up else self.profiles.closed.get(link.target)
        return f"none can be made: {reason}" if reason else None


def _suits(row: KnownRow, link: ParentLink, given: Mapping[str, object]) -> bool:
    for name in link.target_columns:
        value = row.values.get(name)
        if value is None or value is DEFAULT or (name in given and str(given[name]) != str(value)):
            return False
    return True
