"""The codes of the trial, and how a failure is put into words."""

from collections.abc import Iterator

from harness.checks.secrecy import shown
from harness.codes import Codes
from harness.engines.probing import Failure
from harness.results import Finding
from harness.run.context import CellContext
from harness.schema import Catalog, Table
from harness.schema.references import mentions
from harness.schema.triggers import OPERATIONS, fires_on, reachable_triggers
from harness.trials.use.writes import Write

CODES = Codes("use", errors=["view", "insert", "update", "delete", "id", "search"], warnings=["refused"])

_LONGEST_STATEMENT = 400  # characters


def failed_write(context: CellContext, table: Table, write: Write, code: str | None = None) -> Finding:
    assert write.failure

    def spell(value: object, column: str) -> str:
        return "?" if context.hide_values else shown(value, column)

    statement = write.statement(spell).strip()
    if len(statement) > _LONGEST_STATEMENT:
        statement = f"{statement[:_LONGEST_STATEMENT]}..."
    triggers, place = [], " in a default"
    if not write.default_at_fault:
        triggers = _triggers_at_fault(context.upgraded_catalog, table, write.operation, write.failure)
        place = f" in the trigger {' or '.join(triggers)}" if triggers else ""
    message = f"{statement} fails{place}: {write.failure.shown}"
    trigger = triggers[0] if len(triggers) == 1 else None
    return CODES.finding(code or write.operation, table.name, message, object=trigger)


def _triggers_at_fault(catalog: Catalog, table: Table, operation: str, failure: Failure) -> list[str]:
    """Those that mention what the error names, or else all that the write fires."""
    if failure.in_trigger is False:
        return []
    reachable = reachable_triggers(catalog, table.name, operation)
    for name in failure.names:
        naming = [trigger for trigger, text in reachable if mentions(text, name)]
        if naming:
            return [trigger.name for trigger in naming if trigger.table == naming[0].table]
    return [trigger.name for trigger, _ in reachable if trigger.table == table.name]


def unclonable(context: CellContext) -> Iterator[Finding]:
    catalog = context.upgraded_catalog
    problems = context.engine.prober.triggers_that_stop_a_clone(catalog)
    for trigger in catalog.of_kind("trigger"):
        for operation, words in zip(OPERATIONS, ("INSERT INTO", "UPDATE", "DELETE FROM"), strict=True):
            if trigger.name in problems and fires_on(trigger, operation):
                message = (
                    f"{words} {trigger.table} fails in the trigger {trigger.name}: {problems[trigger.name]}. "
                    "Such a store cannot be copied or restored, so the second run and the other probes were left out"
                )
                yield CODES.finding(operation, trigger.table, message, object=trigger.name)
