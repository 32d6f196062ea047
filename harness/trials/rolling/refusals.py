"""One finding for each cause of refusals."""

import re
from collections.abc import Iterator, Sequence

from harness.results import Finding
from harness.run.context import CellContext
from harness.schema import Table
from harness.trials.rolling.findings import CODES
from harness.trials.rolling.sides import RefusedStatement, RollingSides

_KEEP_THE_NAME = (
    "Keep the old name working while the old release runs. A view can do that, or a column that a trigger fills."
)
_GIVE_A_DEFAULT = "Give the column a default, or leave it nullable, while the old release runs."
_WAIT_OR_DECLARE = (
    "Wait with this change until no running release sends such a statement. If none does today, describe the "
    "application's rows under `generate` in the suite file, or accept this finding."
)


def findings_of(sides: RollingSides, context: CellContext) -> Iterator[Finding]:
    causes: dict[tuple[str, str, str | None], list[RefusedStatement]] = {}
    for refusal in sides.refusals:
        table, error = refusal.statement.table, _error(refusal)
        now = context.upgraded_catalog.table(context.intent.new_table(table))
        if _follows_from_a_rename(refusal, sides, context):
            continue
        name = _object(refusal, now)
        if (table, error, None) in causes:  # it refuses plain rows too, so it is not about this column
            name = None
        causes.setdefault((table, error, name), []).append(refusal)
    for (table, _, name), refusals in causes.items():
        yield _finding(context, table, name, refusals)


def _finding(context: CellContext, table: str, name: str | None, refusals: Sequence[RefusedStatement]) -> Finding:
    statement, failure = refusals[0].statement, refusals[0].failure
    lines = [
        f"the upgraded store refuses the old release's {statement.operation}: {failure.shown}",
        f"The statement is: {statement.shown(context.hide_values)}",
    ]
    if others := sorted({refusal.statement.operation for refusal in refusals} - {statement.operation}):
        lines.append(f"It also refuses: {', '.join(others)}.")
    code: str = statement.operation
    if code == "upsert" and context.upgraded_catalog.table(table) is None:
        code = "view-upsert"
        lines.append(
            "A view that is written through triggers takes no upsert. Make sure that the old release sends none."
        )
    elif code == "read":
        lines.append(f"Any write that names it fails too. {_KEEP_THE_NAME}")
    elif failure.null_column and not context.old_catalog.tables[table].column(failure.null_column):
        lines.append(_GIVE_A_DEFAULT)
    else:
        lines.append(_WAIT_OR_DECLARE)
    return CODES.finding(code, table, "\n".join(lines), object=name, cause=_error(refusals[0]))


def _error(refusal: RefusedStatement) -> str:
    """MySQL has one error for a NULL that is given, and another for a column that is left out."""
    return "NOT NULL" if refusal.failure.null_column else refusal.failure.shown


def _follows_from_a_rename(refusal: RefusedStatement, sides: RollingSides, context: CellContext) -> bool:
    """The read has reported the old name, which the writes then left out."""
    table = refusal.statement.table
    return any(context.intent.new_column(table, name) == refusal.failure.null_column for name in sides.gone[table])


def _object(refusal: RefusedStatement, now: Table | None) -> str | None:
    failure = refusal.failure
    if failure.null_column:
        return failure.null_column
    if now and refusal.statement.operation not in ("read", "delete"):
        names = [each.name for members in (now.checks, now.indexes, now.foreign_keys) for each in members]
        names += [column.name for column in now.columns]
        for name in filter(None, names):
            if re.search(rf"""(["'`.]|failed: ){re.escape(name)}(["'`,]|$)""", failure.shown):
                return name
    return refusal.about
