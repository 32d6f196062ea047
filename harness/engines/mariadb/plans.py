"""Read MariaDB's EXPLAIN, which does not say what a statement changes."""

from collections.abc import Sequence

from harness.engines.mysql.plans import Access, explainable
from harness.engines.mysql.stepping import MysqlStepper
from harness.schema.tokens import Token

_BEFORE_A_TARGET = ("UPDATE", "DELETE", "LOW_PRIORITY", "QUICK", "IGNORE", "HISTORY", "FROM", "(")


def plan_of(text: str, tokens: Sequence[Token], session: MysqlStepper) -> list[Access]:
    verb, plan = tokens[0].word, []
    changed = _changed(tokens) if verb in ("UPDATE", "DELETE") else []
    for select, purpose, alias, method, possible_keys, *_, extra in session.ask(f"EXPLAIN {explainable(text, tokens)}"):
        if extra == "Deleting all rows":
            alias, method = changed[0], "ALL"
        if select == "1" and alias in changed:
            purpose = verb
        plan.append(Access(select, purpose, alias, method, possible_keys, extra))
    return plan


def _changed(tokens: Sequence[Token]) -> list[str]:
    """The tables or aliases whose columns it sets. If it names none so, its first table, and the alias of that."""
    words, depth, qualifiers = [token.word for token in tokens], 0, []
    for at in range(words.index("SET") if "SET" in words else len(words), len(words) - 4):
        depth += (words[at] == "(") - (words[at] == ")")
        if not depth and words[at] in ("SET", ",") and (words[at + 2], words[at + 4]) == (".", "="):
            qualifiers.append(tokens[at + 1].text)
    first = next(at for at, word in enumerate(words) if word not in _BEFORE_A_TARGET)
    if words[first + 1 : first + 3] != [".", "*"] and words[first + 1 : first + 2] == ["."]:
        first += 2
    return qualifiers or [token.text for token in tokens[first:] if token.word != "AS"][:2]
