"""Put a witness into words: its INSERTs, what is odd about it, and the line that would rule it out."""

import re
import secrets
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import replace

from harness.checks.secrecy import is_secret_name, kind_of_secret_in
from harness.engines.session import Json
from harness.generate import Row, Rule, as_sql
from harness.generate.batches import with_needs
from harness.generate.forms import Form, form_of_values
from harness.generate.profiles import Profiles
from harness.results import Finding
from harness.run.context import CellContext
from harness.schema.references import mentions
from harness.stores.stand_ins import StandIns
from harness.trials.fill.search import Witness
from harness.trials.fill.targets import Targets
from harness.wording import rows

MOST_ROWS = 3  # of a witness, without their parents

_FORM_OF_FAMILY: dict[str, Form] = {
    **dict.fromkeys(("integer", "decimal", "float"), "number"),
    **{"json": "json", "uuid": "uuid", "date": "date", "time": "time", "timestamp": "datetime"},
}
_LABEL = re.compile(r"""([\w-]+)\\*["']?\s*[:=]""")
_WORDS = re.compile(r"[A-Z]?[a-z]+([._:/ -]?[A-Z]?[a-z]+){0,5}")


class WitnessWriter:
    def __init__(self, context: CellContext, targets: Targets, profiles: Profiles) -> None:
        self._context, self._targets, self._profiles = context, targets, profiles

    def with_witness(self, found: Finding, witness: Witness | None) -> Finding:
        if witness is None:
            return replace(found, message=f"with generated rows, {found.message}", generated=True)
        if len(witness.groups) > MOST_ROWS:
            why = "no fewer show it" if witness.is_least else "raise --fill-runs to find which"
            message = f"with {len(witness.groups):,} generated rows ({why}), {found.message}"
            return replace(found, message=message, generated=True, rows=None, marks=())
        aim = witness.culprit.aim
        rule, about = aim.rule, self.about(witness)
        if not aim.columns:
            rule = self._rule_for_ordinary(found, witness)
        if not aim.columns and rule and rule.unique:
            about = f"in {aim.table}, two rows with the same {', '.join(rule.column or ())}"
        return replace(
            found,
            table=found.table or self._context.intent.new_table(aim.table),
            object=found.object if found.table else ", ".join(aim.columns) or None,
            message=f"with generated rows ({about}), {found.message}",
            marks=(),
            generated=True,
            witness=None if self._context.hide_values else self._as_sql(witness),
            rule=rule.line() if rule else None,
        )

    def about(self, witness: Witness) -> str:
        aim = witness.culprit.aim
        others = len(witness.groups) - 1
        return f"in {aim.table}, {aim.about}" + (f", with {rows(others)} more" if others else "")

    def _rule_for_ordinary(self, found: Finding, witness: Witness) -> Rule | None:
        """Its values are guesses too, where the store has none to go by."""
        row = witness.culprit.row
        table, said = row.table, f"{found.object or ''} {found.message}"
        named = [name for name in row.values if mentions(said, self._context.intent.new_column(table.name, name))]
        others = [each.row for each in witness.groups if each.row is not row and each.row.table is table]
        if others and (same := [name for name in named if others[0].values.get(name) == row.values[name]]):
            return Rule(table=[table.name], column=same, unique=True)
        for name in sorted(row.values, key=lambda name: name not in named):
            twin, column = self._targets.twin_column(table, name), table.column(name)
            if not (twin and column):
                continue
            value = row.values[name]
            if value is None and not twin.nullable:
                return Rule(table=[table.name], column=[name], null=False)
            if twin.kind.labels and str(value) not in twin.kind.labels:
                return Rule(table=[table.name], column=[name], values=[*twin.kind.labels])
            if column.kind.family == "text" and (form := _FORM_OF_FAMILY.get(twin.kind.family)):
                if form_of_values([str(value)]) != form:
                    return Rule(table=[table.name], column=[name], form=form)
            elif isinstance(value, str) and len(value) > (twin.kind.length or len(value)):
                return Rule(table=[table.name], column=[name], max_length=twin.kind.length)
        if check := self._new_check(row, said):
            return Rule(table=[table.name], check=check)
        return None

    def _new_check(self, row: Row, said: str) -> str | None:
        """One that the upgrade adds, that its error names, and that can be asked of the old table."""
        twin = self._targets.twin_of(row.table)
        if twin is None:
            return None
        new_columns = [each.name for each in twin.columns if not row.table.column(each.name)]
        for check in twin.checks:
            text = check.expression.text
            is_named = (check.name and mentions(said, check.name)) or text in said
            if is_named and not any(mentions(text, name) for name in new_columns):
                return text
        return None

    def _as_sql(self, witness: Witness) -> str:
        shown = [row for group in with_needs(witness.groups) for row in group.rows]
        hidden = [(row, name) for row in shown for name in self._secrets_in(row)]
        if not hidden:
            return as_sql(self._context.engine, shown)
        kinds = [column.kind for row, name in hidden if (column := row.table.column(name))]
        with closing(StandIns(secrets.token_hex(), sorted(kind.length for kind in kinds if kind.length))) as stand_in:
            replaced = {row.values[name]: stand_in(_typed(row.values[name])) for row, name in hidden}
        sql = as_sql(self._context.engine, [_with(replaced, row) for row in shown])
        return f"-- Values that look like the store's secrets are replaced.\n{sql}"

    def _secrets_in(self, row: Row) -> Iterator[str]:
        """Generated rows copy the store's values, and vary them."""
        profile = self._profiles.of(row.table.name)
        linked = {name for link in self._profiles.links(row.table.name) for name in link.columns}
        for name, value in row.values.items():
            if not isinstance(value, str | bytes) or not (profile.columns[name].stored or name in linked):
                continue
            text = value.decode("latin-1") if isinstance(value, bytes) else value
            is_a_label = name.lower() == "key" and _WORDS.fullmatch(text)  # of a table of keys and values
            is_named = is_secret_name(name) and text.strip("x") and not is_a_label
            if is_named or kind_of_secret_in(text) or any(map(is_secret_name, _LABEL.findall(text))):
                yield name


def _typed(value: object) -> object:
    return Json(value) if isinstance(value, str) and value.startswith(("{", "[")) else value


def _with(replaced: dict[object, object], row: Row) -> Row:
    return replace(row, values={name: replaced.get(value, value) for name, value in row.values.items()})


def _columns_of(found: Finding) -> set[str]:
    return set((found.object or "").split(", "))


def first_of_each(findings: Sequence[Finding]) -> list[Finding]:
    """Several witnesses may have one cause. Those in different columns are kept apart, as each needs mending."""
    kept: list[Finding] = []
    for found in findings:
        columns = _columns_of(found)
        alike = [each for each in kept if (each.fingerprint, each.table) == (found.fingerprint, found.table)]
        if found.object:
            alike = [each for each in alike if columns & _columns_of(each)]
        if not alike:
            kept.append(found)
    return kept
