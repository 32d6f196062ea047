"""Choose rows that the new release could write, and above all those that the old schema refused."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from harness.generate import Generator, Rule
from harness.schema import CheckConstraint, Column, ForeignKey, Index, Table
from harness.schema.diff import Difference
from harness.trials.downgrade.schemas import Schemas
from harness.trials.downgrade.values import novelties


@dataclass(frozen=True, eq=False)
class Probe:
    """One row to write, or two. All names are the upgraded store's."""

    table: str
    what: str
    about: str | None = None  # the column or constraint; None for an ordinary row
    columns: tuple[str, ...] = ()  # that make it unusual
    choices: Sequence[Mapping[str, object]] = field(default=({},))  # pinned values; the first that the engine takes
    rules: Sequence[Rule] = ()
    breaks: CheckConstraint | ForeignKey | None = None  # of the old schema
    twin: Mapping[str, object] | None = None  # a second row repeats `columns`, but for these values


def probes_for(table: Table, schemas: Schemas, generator: Generator) -> Iterator[Probe]:
    was = schemas.old.table(table.name)
    yield Probe(table.name, "an ordinary row" if was else "a row in a new table")
    for column in table.columns:
        if column.generated:
            continue
        if old_column := was and was.column(column.name):
            yield from _of_old_column(table, old_column, column, generator)
        elif was or schemas.gone:
            yield from _of_new_column(table, column, schemas.gone)
    if was is None:
        for key in table.foreign_keys:
            yield _two_alike(table, "a second row for one parent", key.name or ", ".join(key.columns), key.columns)
        return
    for difference in schemas.differences:
        if difference.table == was.name:
            yield from _of_constraint(table, difference, schemas, generator)


def _of_old_column(table: Table, was: Column, now: Column, generator: Generator) -> Iterator[Probe]:
    if now.nullable and not was.nullable:
        yield _with_value(table, now, "NULL", [None])
    if was.kind != now.kind:
        for what, values in novelties(was.kind, now.kind, generator.values_of(table.name, now.name).stored):
            yield _with_value(table, now, what, values)
    compares_otherwise = was.collation != now.collation or (was.kind.name == "citext") != (now.kind.name == "citext")
    if compares_otherwise and now.kind.family == "text":
        for index in table.indexes:
            if index.unique and index.columns and now.name in index.columns:
                what = f"two values of {now.name} that differ only in case"
                yield Probe(table.name, what, now.name, index.columns, [{now.name: "qz"}], twin={now.name: "QZ"})


def _of_new_column(table: Table, column: Column, gone: Sequence[Column]) -> Iterator[Probe]:
    """A downgrade may fill a column that went from this one."""
    if column.nullable and not any(column.name in key for key in table.keys):
        yield _with_value(table, column, "NULL", [None])
    if column.identity or any(column.name in key.columns for key in table.foreign_keys):
        return
    found: dict[str, Sequence[object]] = {}
    alike = [each.kind for each in gone if each.kind.family == column.kind.family]
    for kind in sorted(alike, key=lambda kind: (kind.length or 0, kind.maximum or 0)):
        found |= dict(novelties(kind, column.kind))  # what is past the widest is past them all
    for what, values in found.items():
        yield _with_value(table, column, what, values)


def _of_constraint(table: Table, difference: Difference, schemas: Schemas, generator: Generator) -> Iterator[Probe]:
    """One that went or changed. If the new schema is as strict, the engine refuses the probe."""
    was, name = difference.things[1], difference.object or difference.name
    if not difference.what.endswith(("-missing", "-changed")):
        return
    if isinstance(was, Index) and was.unique and (columns := schemas.columns_under(table, was)):
        rules = schemas.rules_for(table, was.predicate.text) if was.predicate else []
        yield _two_alike(table, f"two rows with the same {', '.join(columns)}", name, columns, rules)
    elif isinstance(was, ForeignKey) and (columns := schemas.columns_under(table, was)):
        orphan = {columns[-1]: generator.values_of(table.name, columns[-1]).unused()}
        yield Probe(table.name, f"a row with no parent in {was.target}", name, columns, [orphan], breaks=was)
    elif isinstance(was, CheckConstraint) and (columns := schemas.columns_under(table, was)):
        what = f"a row that breaks the old check {was.expression.text}"
        if not (rules := schemas.rules_for(table, f"COALESCE(NOT ({was.expression.text}), FALSE)")):
            return
        # A downgrade may see to some of a list's new values, and forget others.
        listed = generator.values_of(table.name, columns[0]).choices if len(columns) == 1 else []
        for value in listed:
            if f"'{value}'" not in was.expression.text:
                yield Probe(table.name, what, name, columns, [{columns[0]: value}], rules, breaks=was)
        yield Probe(table.name, what, name, columns, rules=rules, breaks=was)


def _with_value(table: Table, column: Column, what: str, values: Sequence[object]) -> Probe:
    choices = [{column.name: value} for value in values]
    return Probe(table.name, f"{what} in {column.name}", column.name, (column.name,), choices)


def _two_alike(table: Table, what: str, object: str, columns: Sequence[str], rules: Sequence[Rule] = ()) -> Probe:
    has_values = Rule(table=[table.name], column=list(columns), null=False)  # NULLs do not collide
    return Probe(table.name, what, object, tuple(columns), rules=[*rules, has_values], twin={})
