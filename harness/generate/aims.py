"""The rows of one table that are worth trying against an upgrade."""

import logging
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from harness.engines import DatabaseError
from harness.generate import forms
from harness.generate.edges import Edge, edges_of, past_new_limits, twins_of
from harness.generate.kinds import fitted
from harness.generate.links import ParentLink
from harness.generate.profiles import Profiles
from harness.generate.rows import Row
from harness.generate.rules import Rule
from harness.schema.types import ColumnType

logger = logging.getLogger(__name__)

Values = Mapping[str, object]

_MOST_KINDS = 40  # values of a column, for the store's rows to be copied one for each
_NAMES_A_KIND = re.compile(r"(^|_)(key|name|attribute|field|property|event|action)$")


@dataclass(frozen=True)
class Aim:
    table: str
    about: str  # such as "a row with NULL in email"
    columns: tuple[str, ...] = ()  # those that make it odd
    pinned: Values = field(default_factory=dict)
    rule: Rule | None = None  # that would rule it out
    like: Values | None = None  # the stored row that its other values come from
    beside: Row | None = None  # the generated row that it repeats
    wants_children: bool = False  # since a migration may copy the value down to them


class Aims:
    def __init__(self, profiles: Profiles, table: str, becomes: Mapping[str, ColumnType]) -> None:
        """Make it before the table gains a row. `becomes` has the types of its columns after the upgrade."""
        self._profiles, self._table, self._becomes = profiles, table, becomes
        self._profile, self._links = profiles.of(table), profiles.links(table)
        self._linked = {name for link in self._links for name in link.columns}
        self._kinds = list(self._one_row_a_kind())

    def all(self, ordinary: Row | None) -> Iterator[Aim]:
        """The likeliest to matter come first. `ordinary` is a generated row for duplicates and twins to repeat."""
        if ordinary:  # first, as other rows share parents by chance, and would be blamed for it
            yield from self._duplicates(ordinary, [*self._profile.distinct, *(link.columns for link in self._links)])
        for name, column in self._profile.columns.items():
            if column.column.nullable and not column.column.identity and column.admits(None):
                yield self._with(name, Edge(None, "NULL", {"null": False}))
        yield from self._orphans()
        if ordinary:
            singles = [(name,) for name in self._profile.columns if name not in (*self._linked, self._profile.owner)]
            others = [names for names in singles if names not in self._profile.distinct]
            yield from self._duplicates(ordinary, [*others, tuple(self._copy_of(ordinary.values))])
        for name in self._profile.columns:
            yield from (self._with(name, edge) for edge in self._edges(name))
        if ordinary:
            yield from self._twins(ordinary)
        yield from self._stretched_copies()

    def _edges(self, name: str) -> list[Edge]:
        profile, column = self._profile, self._profile.columns[name]
        if name in self._linked or name == profile.owner:
            return []
        if name in profile.numbered or column.is_id:
            return past_new_limits(column, self._becomes.get(name))
        return edges_of(column, self._becomes.get(name))

    def _with(self, name: str, edge: Edge) -> Aim:
        return Aim(
            self._table,
            f"a row with {edge.about} in {name}",
            (name,),
            {name: edge.value},
            self._rule([name], edge.unless),
            self._model_for(name, edge.value),
            wants_children=edge.value is None or edge.is_stretch,
        )

    def _rule(self, names: Sequence[str], unless: Values) -> Rule | None:
        return Rule.model_validate({"table": self._table, "column": [*names], **unless}) if unless else None

    def _model_for(self, name: str, value: object) -> Values | None:
        """One that has the value, or else plain text there: a row whose kind calls for JSON must not get other text."""
        rows = [row.values for row in self._profile.stored]
        for row in rows:
            if name in row and row[name] == value:
                return row
        return next((row for row in rows if _is_prose(row.get(name))), None)

    def _orphans(self) -> Iterator[Aim]:
        for link in self._links:
            name = link.columns[0]
            if not link.is_guess or name == self._profile.owner:
                continue
            column, parent = self._profile.columns[name], self._profiles.of(link.target)
            key = column if column.kind.family == "integer" else parent.columns.get(link.target_columns[0], column)
            value = fitted(column.kind, key.unused())
            is_ruled_out = any(rule.orphans is False for rule in column.rules) or not column.admits(value)
            if value is not None and not is_ruled_out and not parent.find({link.target_columns[0]: value}):
                about = f"a row whose {name} names no row of {link.target}"
                yield Aim(self._table, about, (name,), {name: value}, self._rule([name], {"orphans": False}))

    def _duplicates(self, row: Row, column_sets: Sequence[tuple[str, ...]]) -> Iterator[Aim]:
        profile = self._profile
        for names in dict.fromkeys(column_sets):
            pinned = {name: row.values.get(name) for name in {*names, profile.owner} if name in profile.columns}
            is_forbidden = any(set(unique) <= pinned.keys() for unique in (*profile.uniques, *profile.stated_uniques))
            if names and not is_forbidden and any(pinned[name] is not None for name in names):
                about = f"two rows with the same {', '.join(names)}"
                yield Aim(self._table, about, names, pinned, self._rule(names, {"unique": True}), beside=row)

    def _twins(self, row: Row) -> Iterator[Aim]:
        profile = self._profile
        for name, column in profile.columns.items():
            text, is_stated = row.values.get(name), any(name in unique for unique in profile.stated_uniques)
            if is_stated or name in self._linked or name == profile.owner or not isinstance(text, str):
                continue
            for twin in twins_of(column, text):
                pinned = {**self._copy_of(row.values, differing=name), name: twin.value}
                about = f"two rows whose {name} differs only in {twin.about}"
                yield Aim(self._table, about, (name,), pinned, self._rule([name], {"unique": True}), beside=row)

    def _stretched_copies(self) -> Iterator[Aim]:
        """A data migration branches on real keys and kinds, which only the store knows."""
        stretches = {name: [edge for edge in self._edges(name) if edge.is_stretch] for name in self._profile.columns}
        for kind, row in self._kinds:
            for name, edges in stretches.items():
                is_text = self._profile.columns[name].kind.family == "text"
                if name == kind or (is_text and not self._profile.columns[name].form and not _is_prose(row.get(name))):
                    continue
                for edge in edges[-1:]:
                    pinned = {**self._copy_of(row, keeping=kind), name: edge.value}
                    about = f"a copy of a stored row with {edge.about} in {name}"
                    yield Aim(self._table, about, (name,), pinned, self._rule([name], edge.unless))

    def _one_row_a_kind(self) -> Iterator[tuple[str, Values]]:
        profile = self._profile
        for name, column in profile.columns.items():
            is_named = column.is_free_text and _NAMES_A_KIND.search(column.words) and (name,) not in profile.uniques
            if not column.stored or name in self._linked or not (is_named or column.is_one_of_few):
                continue
            for value in self._stored_kinds(name):
                if row := profile.find({name: value}):
                    yield name, row.values

    def _stored_kinds(self, name: str) -> list[object]:
        """No values if there are too many for them to be kinds."""
        session, table = self._profile.session, self._profile.table
        selected = session.engine.filling.readable(session.engine, self._profile.columns[name].column)
        try:
            values = session.values(f"SELECT DISTINCT {selected} FROM {table.source} LIMIT {_MOST_KINDS + 1}")
        except DatabaseError as error:
            logger.debug("Cannot read the values of %s.%s: %s", table.name, name, error)
            return []
        return sorted((value for value in values if value is not None), key=str) if len(values) <= _MOST_KINDS else []

    def _copy_of(self, row: Values, *, keeping: str | None = None, differing: str | None = None) -> dict[str, object]:
        """Less one column of each unique, for the generator to fill: an id or a link, if the unique has one."""
        profile = self._profile
        copy = {name: row[name] for name in profile.columns if name in row and name not in profile.numbered}
        for unique in (*profile.uniques, *profile.distinct):
            if unique and differing not in unique and copy.keys() >= set(unique):
                freed = min(unique, key=lambda name: (name in (keeping, profile.owner), name not in self._linked))
                del copy[freed]
        return {name: value for name, value in copy.items() if profile.columns[name].admits(value)}


def child_of(aim: Aim, parent: Row, child: str, link: ParentLink) -> Aim | None:
    key = {name: parent.values.get(target) for name, target in zip(link.columns, link.target_columns, strict=True)}
    return None if None in key.values() else Aim(child, aim.about, pinned=key)


def _is_prose(value: object) -> bool:
    return isinstance(value, str) and bool(value) and forms.form_of_values([value]) is None
