"""An upgrade as the schema check sees it: two catalogs, and what went from between them."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

from harness.checks.evidence import Evidence
from harness.schema import Catalog, Definition, Expression, Table
from harness.schema.diff import Difference, changed_attributes, diff
from harness.schema.model import Attributes
from harness.schema.renaming import renamed
from harness.schema.triggers import function_of

# Whether it is harmless that an attribute went from the first value to the second. "" stands for no value.
Rule = Callable[[str, str], bool]


class Harm(NamedTuple):
    code: str
    difference: Difference


@dataclass(frozen=True)
class SchemaUpgrade:
    old: Catalog  # with the names that the upgrade gave, as declared
    new: Catalog
    differences: list[Difference]
    # The dropped tables (with None) and columns that the suite declares or another check reports.
    known_drops: frozenset[tuple[str, str | None]] = frozenset()

    @classmethod
    def of(cls, evidence: Evidence) -> Self:
        old, new, differences = evidence.old.catalog, evidence.new.catalog, evidence.differences
        names = _NewNames(evidence)
        if evidence.expected is not old:
            old = renamed(old, names.table, names.column)
            differences = diff(new, old)
        if not any(each.what in ("table-missing", "column-missing") for each in differences):
            return cls(old, new, differences)
        return cls(old, new, differences, frozenset(_known_drops(evidence, names)))

    def tables(self, difference: Difference) -> tuple[Table, Table]:
        """The old and the new one, for a difference inside a table that both sides have."""
        old, new = self.old.table(difference.table or ""), self.new.table(difference.table or "")
        assert old
        assert new
        return old, new

    def dropped_table(self, name: str) -> bool:
        return self.old.table(name) is not None and self.new.table(name) is None

    def dropped_column(self, table: str, column: str) -> bool:
        """Alone, or with its table."""
        old, new = self.old.table(table), self.new.table(table)
        if old is None or old.column(column) is None:
            return False
        return new is None or new.column(column) is None

    def dropped_any(self, table: str, columns: Iterable[str]) -> bool:
        return any(self.dropped_column(table, column) for column in columns)

    def retyped(self, table: str | None) -> frozenset[str]:
        """The folded names of the columns that have another type."""
        old, new = self.old.table(table or ""), self.new.table(table or "")
        if old is None or new is None:
            return frozenset()
        names = set()
        for column in old.columns:
            if (twin := new.column(column.name)) and twin.type != column.type:
                names.add(old.fold(column.name))
        return frozenset(names)

    def same(self, table: str | None, was: object, now: object) -> bool:
        """Whether two expressions of a table mean the same, now that its columns are as they are."""
        if not (isinstance(was, Expression) and isinstance(now, Expression)):
            return was == now
        new = self.new.table(table or "")
        return was.means(now, new.not_null if new else frozenset(), self.retyped(table))

    def repeats_parent(self, difference: Difference) -> bool:
        """A change to a partitioned table shows again in each partition."""
        table = self.old.table(difference.table or "")
        if table is None or table.partition_of is None:
            return False
        return (difference.what, table.partition_of, difference.object) in self._places

    @cached_property
    def old_callers(self) -> dict[str, list[Definition]]:
        """The triggers that called each routine."""
        found: dict[str, list[Definition]] = {}
        for trigger in self.old.of_kind("trigger"):
            found.setdefault(function_of(trigger), []).append(trigger)
        return found

    @cached_property
    def _places(self) -> set[tuple[str, str | None, str | None]]:
        return {(each.what, each.table, each.object) for each in self.differences if each.what != "table-changed"}


class _NewNames:
    """The declared names that came true. A rename that did not happen has dropped nothing."""

    def __init__(self, evidence: Evidence) -> None:
        self.intent, self.new, self.finished = evidence.intent, evidence.new.catalog, evidence.finished

    def table(self, name: str) -> str:
        declared = self.intent.new_table(name)
        if not self.finished or declared == name:
            return name
        if self.new.table(declared) or any(definition.name == declared for definition in self.new.definitions):
            return declared
        return name

    def column(self, table: str, name: str) -> str:
        declared, new = self.intent.new_column(table, name), self.new.table(self.table(table))
        return declared if self.finished and new and new.column(declared) else name


def _known_drops(evidence: Evidence, names: _NewNames) -> Iterator[tuple[str, str | None]]:
    intent = evidence.intent
    changes_of = {changes.old.name: changes for changes in evidence.changes if changes.old}
    for table in evidence.old.catalog.tables.values():
        changes, name = changes_of.get(table.name), names.table(table.name)
        is_ledger = changes is not None and changes.is_ledger
        if is_ledger or intent.drops(table.name) or (changes and changes.new is None and changes.rows):
            yield name, None
        for column in table.columns:
            is_reported = changes is not None and column.name in changes.dropped_columns
            if is_ledger or is_reported or intent.drops(table.name, column.name):
                yield name, column.name


def unexplained(
    difference: Difference, was: Attributes, now: Attributes, rules: Mapping[str, Rule]
) -> Iterator[tuple[str, Difference]]:
    """Each changed attribute that no rule calls harmless, as a difference of its own."""
    for key, actual, expected in changed_attributes(now, was):
        if not _is_harmless(key, was, now, rules):
            yield key, replace(difference, actual=actual, expected=expected)


def all_harmless(was: Attributes, now: Attributes, rules: Mapping[str, Rule]) -> bool:
    return all(_is_harmless(key, was, now, rules) for key, _, _ in changed_attributes(now, was))


def _is_harmless(key: str, was: Attributes, now: Attributes, rules: Mapping[str, Rule]) -> bool:
    return key in rules and rules[key](str(was.get(key, "")), str(now.get(key, "")))


def always(was: str, now: str) -> bool:
    return True


def if_gained(was: str, now: str) -> bool:
    return not was


def if_lost(was: str, now: str) -> bool:
    return not now


def if_none_is_lost(separator: str) -> Rule:
    """For a list, which may grow."""

    def rule(was: str, now: str) -> bool:
        return not was or set(was.split(separator)) <= set(now.split(separator))

    return rule


def if_none_is_switched_off(was: str, now: str) -> bool:
    """For a list of settings such as `security_barrier=true, fillfactor=70`."""
    before, after = _settings(was), _settings(now)
    for name in {**before, **after}:
        if name not in before and after[name] == "off":
            return False
        if before.get(name, "off") not in ("off", after.get(name)):
            return False
    return True


def _settings(text: str) -> dict[str, str]:
    spellings = {"true": "on", "yes": "on", "1": "on", "false": "off", "no": "off", "0": "off"}
    found = {}
    for setting in filter(None, text.lower().split(", ")):
        name, _, value = setting.partition("=")
        found[name] = spellings.get(value, value)
    return found
