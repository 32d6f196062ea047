"""Whatever may refuse a row: checks, domains, partitions and triggers, with the constants that they mention."""

import logging
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property

from harness.engines import Session
from harness.generate.rules import Rule
from harness.schema import Catalog, Definition, Expression, Table
from harness.schema.references import bare_name, text_of
from harness.schema.tokens import UnreadableError, tokenize

logger = logging.getLogger(__name__)

_NUMBER = re.compile(r"\d{1,30}(\.\d{0,30})?")
_NAME_OR_STRING = re.compile(r"""("[^"]*"|`[^`]*`)|'[^']*'""")
_MOST_CONSTANTS = 300  # of one condition


@dataclass(frozen=True)
class Condition:
    signs: tuple[str, ...]  # an error that has one of these is about this condition
    columns: tuple[str, ...]
    expression: Expression
    is_trigger: bool = False  # its constants may have nothing to do with its columns

    @cached_property
    def constants(self) -> list[str | Decimal]:
        found: list[str | Decimal] = []
        try:
            tokens = tokenize(self.expression.text, self.expression.dialect)
        except UnreadableError as error:
            logger.debug("No constants are taken from a condition: %s", error)
            return found
        for position, token in enumerate(tokens):
            if token.kind == "literal":
                found.append(token.text)
                if re.fullmatch(r"\{[^{}:]+\}", token.text):  # an array
                    found += [element.strip('" ') for element in token.text[1:-1].split(",")]
            elif token.kind == "word" and _NUMBER.fullmatch(token.text):
                before = "".join(each.word or "?" for each in tokens[max(position - 2, 0) : position])
                is_negative = before.endswith(("-", "-("))  # MySQL writes -(1)
                found.append(-Decimal(token.text) if is_negative else Decimal(token.text))
        return list(dict.fromkeys(found))[:_MOST_CONSTANTS]

    def listed(self, column: str) -> list[str]:
        """The texts and numbers that it compares the column with, by = or IN."""
        from sqlglot import exp

        tree = self.expression.tree
        if self.is_trigger or tree is None:
            return []
        found = []
        for test in tree.find_all(exp.EQ, exp.In):
            subject = test.this
            while isinstance(subject, exp.Cast | exp.Paren):
                subject = subject.this
            if not isinstance(subject, exp.Column) or subject.name.lower() not in (column.lower(), "value"):
                continue
            if len(list(test.find_all(exp.Column))) == 1 and not test.find_ancestor(exp.Not):
                for literal in test.find_all(exp.Literal):
                    if not literal.find_ancestor(exp.DataType):
                        found.append(f"-{literal.name}" if literal.find_ancestor(exp.Neg) else literal.name)
        return found

    def solutions(
        self, session: Session, compute: Callable[[str], object], values: Mapping[str, object]
    ) -> Iterator[tuple[str, object]]:
        """For each `column = expression`, what the engine makes of the expression for this row."""
        from sqlglot import exp

        tree, dialect = self.expression.tree, self.expression.dialect
        if self.is_trigger or tree is None:
            return
        names = {name.lower(): name for name in self.columns if name in values}
        for equation in tree.find_all(exp.EQ):
            for side, other in ((equation.this, equation.expression), (equation.expression, equation.this)):
                while isinstance(side, exp.Cast | exp.Paren):
                    side = side.this
                if not (isinstance(side, exp.Column) and side.name.lower() in names and other.find(exp.Column)):
                    continue
                row = ", ".join(f"{session.literal(values[name])} AS {session.quote(name)}" for name in names.values())
                yield names[side.name.lower()], compute(f"SELECT {other.sql(dialect)} FROM (SELECT {row}) one_row")


def conditions_of(session: Session, catalog: Catalog, table: Table, rules: Sequence[Rule]) -> list[Condition]:
    dialect = session.engine.dialect
    found = []
    partitions = []
    if "partition by" in table.options:
        partitions = [each for each in catalog.tables.values() if each.partition_of == table.name]
    for member in (table, *partitions):
        for check in member.checks:
            signs = (check.name,) if check.name else (check.expression.text,)
            without_strings = _NAME_OR_STRING.sub(r"\1 ", check.expression.text)
            found.append(Condition(signs, columns_in(table, without_strings), check.expression))
    for rule in rules:
        if rule.check:
            found.append(Condition((rule.check,), columns_in(table, rule.check), Expression(rule.check, dialect)))
    for column in table.columns:
        domain = column.kind.domain
        if not domain and column.kind.element:
            domain = column.kind.element.domain
        if domain:
            found += _of_domain(catalog, domain, column.name, dialect)
    key, bounds = session.engine.filling.partitioning(catalog, table)
    if key:
        found.append(Condition(("partition",), columns_in(table, key), Expression(bounds, dialect, "statement")))
    for owner in filter(None, [table.name, table.partition_of]):
        for trigger in catalog.attached_to(owner, "trigger", "rule", "policy"):
            text = text_with_routines(catalog, trigger)
            found.append(Condition((), columns_in(table, text), Expression(text, dialect, "statement"), True))
    return found


def text_with_routines(catalog: Catalog, trigger: Definition) -> str:
    """Unlike `with_what_it_uses`, it takes only the routines that the trigger calls itself, and only their bodies."""
    text = text_of(trigger)
    called = [each for each in catalog.distinct("routine") if f"{bare_name(each.name)}(" in text]
    return " ".join([text, *(str(routine.attributes.get("does", "")) for routine in called)])


def columns_in(table: Table, text: str) -> tuple[str, ...]:
    """Those that the text names. A generated column stands for those that it is computed from."""
    found: list[str] = []
    texts = [text]
    for each in texts:
        for column in table.columns:
            if not has_word(each, column.name):
                continue
            if column.generated is None:
                found.append(column.name)
            elif column.generated.text not in texts:
                texts.append(column.generated.text)
    return tuple(dict.fromkeys(found))


def has_word(text: str, word: str) -> bool:
    """Without regard to case. Unlike a name, the word may be any text, with dots and brackets."""
    text, word = text.lower(), word.lower()
    return word in text and re.search(rf"(?<!\w){re.escape(word)}(?!\w)", text) is not None


def _of_domain(catalog: Catalog, name: str, column: str, dialect: str) -> Iterator[Condition]:
    """A domain may rest on another."""
    domains = {domain.name: domain for domain in catalog.of_kind("domain")}
    signs = ("domain " + name, f'domain "{name}"')
    while domain := domains.pop(name.replace('"', ""), None):
        if check := domain.attributes.get("check"):
            yield Condition(signs, (column,), Expression(str(check), dialect))
        name = str(domain.attributes["type"])
