"""What became of an index, a foreign key or a check. Another may have taken over its work."""

from collections.abc import Iterator, Sequence

from harness.checks.schema.upgrade import Harm, Rule, SchemaUpgrade, all_harmless, always, if_gained, if_lost
from harness.schema import CheckConstraint, ForeignKey, Index, KeyPart, Table
from harness.schema.diff import Difference
from harness.schema.keys import logical, shadow_of

_HARMLESS_FOR_CHECKS: dict[str, Rule] = {"not valid": if_lost, "not enforced": if_lost, "no inherit": if_lost}
_HARMLESS_FOR_LOOKUPS: dict[str, Rule] = {
    "invisible": if_lost,
    "include": always,  # `_finds_as_much` looks at these columns
    "initially": always,
    "nulls not distinct": always,
}
_HARMLESS_FOR_UNIQUES: dict[str, Rule] = {
    "invisible": always,
    "include": always,
    "using": always,
    "nulls not distinct": if_gained,
}
_ORDERS = ("DESC", "NULLS FIRST", "NULLS LAST")


def harms(difference: Difference, upgrade: SchemaUpgrade) -> Iterator[Harm]:
    now, was = difference.things
    old, new = upgrade.tables(difference)
    if isinstance(was, ForeignKey):
        code = _key_harm(was, old, new, upgrade)
    elif isinstance(was, CheckConstraint):
        code = None
        if not _check_still_holds(was, old, new, upgrade):
            code = "check-changed" if now else "check-lost"
    elif difference.what == "index-constraint":
        code = "index-constraint" if was.constraint else None
    else:
        code = _Indexes(old, new, upgrade).harm(was, now)
    if code:
        yield Harm(code, difference)


def hashes_a_key_as_tight(difference: Difference, upgrade: SchemaUpgrade) -> bool:
    """A generated column that only hashes an index's key is judged as that index."""
    old, new = upgrade.tables(difference)
    served = [index for index in old.indexes if shadow_of(old, index) == difference.things[1]]
    return bool(served) and not any(_Indexes(old, new, upgrade).harm(index, None) for index in served)


def _check_still_holds(check: CheckConstraint, old: Table, new: Table, upgrade: SchemaUpgrade) -> bool:
    from harness.schema.implication import implies  # it loads the parser

    if upgrade.dropped_any(old.name, check.expression.columns):
        return True
    premises = []
    for other in new.checks:
        is_switched_on = "not enforced" in check.options and "not enforced" not in other.options
        if is_switched_on or all_harmless(check.options, other.options, _HARMLESS_FOR_CHECKS):
            premises.append(other.expression)
    return implies(premises, check.expression, new.not_null, upgrade.retyped(old.name))


def _key_harm(key: ForeignKey, old: Table, new: Table, upgrade: SchemaUpgrade) -> str | None:
    if upgrade.dropped_any(old.name, key.columns) or upgrade.dropped_any(key.target, key.target_columns):
        return None
    if upgrade.dropped_table(key.target):
        return None

    def pairs(of: ForeignKey) -> set[tuple[str, str]]:
        return set(zip(map(old.fold, of.columns), map(old.fold, of.target_columns), strict=False))

    def demands_as_much(other: ForeignKey) -> bool:
        """It may have more columns, if none of them can be NULL and so excuse a row."""
        if (upgrade.new.fold(other.target), other.period) != (upgrade.new.fold(key.target), key.period):
            return False
        added = {column for column, _ in pairs(other) - pairs(key)}
        if added and any("SET " in str(value).upper() for value in other.options.values()):
            return False  # SET NULL and SET DEFAULT would reach those columns too
        is_wider = pairs(key) <= pairs(other) and added <= set(map(new.fold, new.not_null))
        return is_wider and all_harmless(key.options, other.options, {"disabled": if_lost, "": _if_validated})

    return None if any(map(demands_as_much, new.foreign_keys)) else "foreign-key-lost"


def _if_validated(was: str, now: str) -> bool:
    return was.removesuffix("NOT VALID").strip().removesuffix("NOT ENFORCED").strip() == now


class _Indexes:
    """One table's, before and after."""

    def __init__(self, old: Table, new: Table, upgrade: SchemaUpgrade) -> None:
        self.old, self.new, self.upgrade = old, new, upgrade
        self.remaining = [logical(new, index) for index in new.indexes if index.valid]

    def harm(self, was: Index, now: Index | None) -> str | None:
        if now and was.predicate and not now.predicate:
            return "predicate-lost"
        index = logical(self.old, was)
        if not was.valid or self._goes_with_something(index):
            return None
        if self._is_covered(index):
            return None
        if was.primary and any(set(key) > set(was.columns or ()) for key in self.new.keys[:1]):
            return "key-widened"
        return "index-lost"

    def _goes_with_something(self, index: Index) -> bool:
        """With a dropped column, or with the foreign key for which the engine made it."""
        columns = {name for part in index.parts for name in part.expression.columns}
        if index.predicate:
            columns |= index.predicate.columns
        if index.constraint and not index.unique and any(index.columns == key.columns for key in self.old.foreign_keys):
            return True
        return self.upgrade.dropped_any(self.old.name, columns)

    def _is_covered(self, index: Index) -> bool:
        if index.primary and not any(other.primary for other in self.remaining):
            return False
        if index.unique and not any(self._refuses_as_much(other, index) for other in self.remaining):
            return False
        return any(self._finds_as_much(other, index) for other in self.remaining)

    def _refuses_as_much(self, new: Index, old: Index) -> bool:
        """A key is unique when some of its parts are."""
        if not (new.unique and self._same(old.predicate, new.predicate)):
            return False
        if not all(any(self._same_part(part, own, _ORDERS) for own in old.parts) for part in new.parts):
            return False
        return all_harmless(old.options, new.options, _HARMLESS_FOR_UNIQUES)

    def _finds_as_much(self, new: Index, old: Index) -> bool:
        if new.predicate and not self._same(old.predicate, new.predicate):
            return False
        included = {name for name in str(old.options.get("include", "")).split(", ") if self.new.column(name)}
        if not included <= {*str(new.options.get("include", "")).split(", "), *(new.columns or ())}:
            return False
        if not all_harmless(old.options, new.options, _HARMLESS_FOR_LOOKUPS):
            return False
        if "using" in old.options or "exclusion" in old.options:  # only a plain tree serves by its first parts
            return len(new.parts) == len(old.parts) and self._starts_with(new.parts, old.parts)
        return self._starts_with(new.parts, old.parts) or (new.unique and self._starts_with(old.parts, new.parts))

    def _starts_with(self, parts: Sequence[KeyPart], start: Sequence[KeyPart]) -> bool:
        return len(parts) >= len(start) and all(map(self._same_part, parts, start))

    def _same_part(self, one: KeyPart, other: KeyPart, ignoring: Sequence[str] = ()) -> bool:
        differing = set(one.modifiers) ^ set(other.modifiers)
        return differing.issubset(ignoring) and self._same(one.expression, other.expression)

    def _same(self, was: object, now: object) -> bool:
        return self.upgrade.same(self.old.name, was, now)
