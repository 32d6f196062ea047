"""The differences in meaning between two catalogs of one engine."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

from harness.schema.expressions import Expression
from harness.schema.model import Attributes, Catalog, CheckConstraint, Column, Definition, ForeignKey, Index, Table

Member = TypeVar("Member", Index, ForeignKey, CheckConstraint)

# These leave the database's behaviour as it is.
COSMETIC = frozenset({"name", "column-order", "type-name", "not-compared"})


@dataclass(frozen=True)
class Difference:
    """`what` ends in "-missing" for a thing that only the expected side has, "-extra" for the reverse."""

    what: str
    table: str | None
    name: str
    actual: str | None
    expected: str | None
    things: tuple[Any, Any] = field(default=(None, None), compare=False, repr=False)  # actual, expected
    object: str | None = field(default=None, compare=False)  # its bare name, unless it is a whole table

    @property
    def cosmetic(self) -> bool:
        return self.what in COSMETIC

    def describe(self, actual_side: str, expected_side: str) -> str:
        if self.what == "not-compared":
            return f"{self.name} was not compared"
        if self.actual is None or self.expected is None:
            side, text = (expected_side, self.expected) if self.actual is None else (actual_side, self.actual)
            return f"{self.name} is only in {side}" + (f": {text}" if text else "")
        return f"{self.name}: {self.actual} in {actual_side}, {self.expected} in {expected_side}"


def diff(actual: Catalog, expected: Catalog) -> list[Difference]:
    found = []
    for table in expected.tables.values():
        twin = actual.table(table.name)
        if twin is None:
            found.append(Difference("table-missing", table.name, f"table {table.name}", None, ""))
        elif twin != table:
            found += _TableDiff(twin, table, actual.fold).differences()
    for table in actual.tables.values():
        if expected.table(table.name) is None:
            found.append(Difference("table-extra", table.name, f"table {table.name}", "", None))
    return found + list(_definitions(actual, expected))


def _definitions(actual: Catalog, expected: Catalog) -> Iterator[Difference]:
    def keyed(catalog: Catalog) -> dict[tuple[str, str, str], Definition]:
        return {(d.kind, catalog.fold(d.table or ""), catalog.fold(d.name)): d for d in catalog.definitions}

    def difference(
        what: str, of: Definition, left: str | None, right: str | None, things: tuple[Any, Any] = (None, None)
    ) -> Difference:
        return Difference(what, of.table or of.name, f"{of.kind} {of.name}", left, right, things, of.name)

    have, want = keyed(actual), keyed(expected)
    extra = [definition for key, definition in have.items() if key not in want]
    for key, wanted in want.items():
        twin = have.get(key) or next((other for other in extra if _renamed(other, wanted)), None)
        if not wanted.compared:
            yield difference("not-compared", wanted, "", "")
        if twin is None:
            yield difference(f"{_family(wanted)}-missing", wanted, None, _spell(wanted.attributes), (None, wanted))
        elif key not in have:
            extra.remove(twin)
            yield difference("name", wanted, twin.name, wanted.name)
        elif changed := _changed(twin.attributes, wanted.attributes):
            yield difference(f"{_family(wanted)}-changed", wanted, *changed, (twin, wanted))
    for definition in extra:
        yield difference(
            f"{_family(definition)}-extra", definition, _spell(definition.attributes), None, (definition, None)
        )


def _family(definition: Definition) -> str:
    named = ("view", "trigger", "routine", "enum", "sequence", "policy")
    return definition.kind if definition.kind in named else "object"


def _renamed(left: Definition, right: Definition) -> bool:
    # Nothing refers by name to a table's own trigger, policy or sequence.
    same_place = left.table is not None and (left.kind, left.table) == (right.kind, right.table)
    return same_place and left.compared and not _changed(left.attributes, right.attributes)


def _same(left: object, right: object, not_null: frozenset[str] = frozenset()) -> bool:
    if isinstance(left, Expression) and isinstance(right, Expression):
        return left.means(right, not_null)
    return left == right


def _changed(left: Attributes, right: Attributes) -> tuple[str, str] | None:
    changed = list(changed_attributes(left, right))
    if not changed:
        return None
    _, lefts, rights = zip(*changed, strict=True)
    return ", ".join(lefts), ", ".join(rights)


def changed_attributes(actual: Attributes, expected: Attributes) -> Iterator[tuple[str, str, str]]:
    """Each key that differs, and how each side reads."""
    for key in {**actual, **expected}:
        if not _same(actual.get(key), expected.get(key)):
            yield key, _spell({key: actual.get(key, "none")}), _spell({key: expected.get(key, "none")})


def _spell(attributes: Attributes) -> str:
    return ", ".join(f"{key} {' '.join(str(value).split())}".strip() for key, value in attributes.items())


@dataclass
class _TableDiff:
    actual: Table
    expected: Table
    fold_table: Callable[[str], str]

    @property
    def not_null(self) -> frozenset[str]:
        return self.actual.not_null

    def differences(self) -> Iterator[Difference]:
        actual, expected = self.actual, self.expected
        if actual.name != expected.name:
            yield self._found("name", "the table's name", actual.name, expected.name)
        if changed := _changed(actual.options, expected.options):
            yield self._found("table-changed", f"table {expected.name}", *changed)
        yield from self._columns()
        yield from self._members("index", actual.indexes, expected.indexes, self._same_index)
        yield from self._members("foreign-key", actual.foreign_keys, expected.foreign_keys, self._same_key)
        yield from self._members("check", actual.checks, expected.checks, self._same_check)

    def _found(
        self,
        what: str,
        name: str,
        actual: str | None,
        expected: str | None,
        things: tuple[Any, Any] = (None, None),
    ) -> Difference:
        thing = things[1] or things[0]
        return Difference(what, self.expected.name, name, actual, expected, things, _object(thing) if thing else None)

    def _columns(self) -> Iterator[Difference]:
        left, right = [], []  # the names that both have
        for column in self.expected.columns:
            if (twin := self.actual.column(column.name)) is None:
                yield self._found("column-missing", f"column {column.name}", None, column.declared_type, (None, column))
                continue
            right.append(column.name)
            if twin is not column and twin != column:
                yield from self._column(twin, column)
        for column in self.actual.columns:
            if self.expected.column(column.name):
                left.append(column.name)
            else:
                yield self._found("column-extra", f"column {column.name}", column.declared_type, None, (column, None))
        for position, (here, there) in enumerate(zip(left, right, strict=True), 1):
            if here != there and self.actual.fold(here) != self.actual.fold(there):
                yield self._found("column-order", f"column number {position}", here, there)
                break

    def _column(self, left: Column, right: Column) -> Iterator[Difference]:
        name = f"column {right.name}"
        if left.name != right.name:
            yield self._found("name", name, left.name, right.name, (left, right))
        if left.type != right.type:
            yield self._found("column-type", name, left.declared_type, right.declared_type, (left, right))
        elif left.declared_type != right.declared_type:
            yield self._found("type-name", name, left.declared_type, right.declared_type, (left, right))
        if left.nullable != right.nullable:
            spelt = ["nullable" if column.nullable else "NOT NULL" for column in (left, right)]
            yield self._found("column-nullability", name, spelt[0], spelt[1], (left, right))
        for aspect in ("default", "collation", "generated", "identity"):
            here, there = getattr(left, aspect), getattr(right, aspect)
            if aspect == "collation" and left.kind.family != right.kind.family and None in (here, there):
                continue  # it comes and goes with the type
            if not _same(here, there, self.not_null):
                spelt = [f"{aspect} {value}" if value else f"no {aspect}" for value in (here, there)]
                yield self._found(f"column-{aspect}", name, spelt[0], spelt[1], (left, right))
        if changed := _changed(left.options, right.options):
            yield self._found("column-changed", name, *changed, (left, right))

    def _members(
        self, kind: str, have: Sequence[Member], want: Sequence[Member], same: Callable[[Member, Member], bool]
    ) -> Iterator[Difference]:
        """Pair what is alike in name and meaning, then in meaning alone, then in name alone."""
        if have == want:
            return
        extra, missing = list(have), list(want)

        def take_pairs(match: Callable[[Member, Member], bool]) -> list[tuple[Member, Member]]:
            found = []
            for wanted in list(missing):
                twin = next((other for other in extra if match(other, wanted)), None)
                if twin is not None:
                    extra.remove(twin)
                    missing.remove(wanted)
                    found.append((twin, wanted))
            return found

        def label(member: Member) -> str:
            return f"{kind.replace('-', ' ')} {_name(member)}".strip()

        alike = take_pairs(lambda left, right: _name(left) == _name(right) and (left == right or same(left, right)))
        for left, right in take_pairs(same):
            yield self._found("name", label(right), _name(left) or "unnamed", _name(right) or "unnamed", (left, right))
            alike.append((left, right))
        for left, right in alike:
            if isinstance(left, Index) and isinstance(right, Index) and _only_one_is_a_constraint(left, right):
                spelt = ["a constraint" if index.constraint else "only an index" for index in (left, right)]
                yield self._found("index-constraint", label(right), spelt[0], spelt[1], (left, right))
        for left, right in take_pairs(self._same_role):
            yield self._found(f"{kind}-changed", label(right), _describe(left), _describe(right), (left, right))
        for member in missing:
            yield self._found(f"{kind}-missing", label(member), None, _describe(member), (None, member))
        for member in extra:
            yield self._found(f"{kind}-extra", label(member), _describe(member), None, (member, None))

    def _same_role(self, left: Member, right: Member) -> bool:
        """A table has one primary key, whatever its name. A foreign key with no name is known by its columns."""
        if isinstance(left, Index) and isinstance(right, Index) and (left.primary or right.primary):
            return left.primary and right.primary
        if isinstance(left, ForeignKey) and isinstance(right, ForeignKey) and not (left.name or right.name):
            return list(map(self.actual.fold, left.columns)) == list(map(self.actual.fold, right.columns))
        return bool(_name(left)) and _name(left) == _name(right)

    def _same_index(self, left: Index, right: Index) -> bool:
        return (
            (left.unique, left.primary, left.valid, len(left.parts))
            == (right.unique, right.primary, right.valid, len(right.parts))
            and all(
                here.modifiers == there.modifiers and here.expression.means(there.expression, self.not_null)
                for here, there in zip(left.parts, right.parts, strict=True)
            )
            and _same(left.predicate, right.predicate, self.not_null)
            and not _changed(left.options, right.options)
        )

    def _same_key(self, left: ForeignKey, right: ForeignKey) -> bool:
        def shape(key: ForeignKey) -> ForeignKey:
            return replace(
                key,
                name="",
                columns=tuple(map(self.actual.fold, key.columns)),
                target=self.fold_table(key.target),
                target_columns=tuple(map(self.actual.fold, key.target_columns)),
            )

        return shape(left) == shape(right)

    def _same_check(self, left: CheckConstraint, right: CheckConstraint) -> bool:
        return left.expression.means(right.expression, self.not_null) and left.options == right.options


def _name(member: Member) -> str:
    return "" if isinstance(member, Index) and member.generated_name else member.name


def _object(thing: Column | Index | ForeignKey | CheckConstraint) -> str:
    """What has no name of its own goes by its columns."""
    if isinstance(thing, Index) and not _name(thing):
        return ", ".join(part.expression.text for part in thing.parts)
    if isinstance(thing, ForeignKey) and not thing.name:
        return ", ".join(thing.columns)
    if isinstance(thing, CheckConstraint) and not thing.name:
        return ", ".join(sorted(thing.expression.columns)) or thing.expression.text
    return thing.name


def _only_one_is_a_constraint(left: Index, right: Index) -> bool:
    """It matters only where a statement can name the constraint."""
    return left.unique and left.constraint != right.constraint and bool(_name(left) and _name(right))


def _describe(member: Member) -> str:
    words: list[str]
    if isinstance(member, Index):
        uniqueness = "UNIQUE" if member.unique else ""
        words = [
            "PRIMARY KEY" if member.primary else uniqueness,
            f"({', '.join(map(str, member.parts))})",
            f"WHERE {member.predicate}" if member.predicate else "",
            "" if member.valid else "INVALID",
        ]
    elif isinstance(member, ForeignKey):
        words = [f"({', '.join(member.columns)}) to {member.target} ({', '.join(member.target_columns)})"]
    else:
        words = [member.expression.text]
    return " ".join(filter(None, [*words, _spell(member.options)]))
