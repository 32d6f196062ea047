"""The old release's reads, and those that it holds prepared."""

from collections.abc import Iterator, Sequence

from harness.engines.probing import Failure
from harness.results import Finding
from harness.trials.rolling.findings import CODES
from harness.trials.rolling.sides import RollingSides
from harness.trials.rolling.statements import read


def try_reads(sides: RollingSides, name: str, source: str, columns: Sequence[str]) -> bool:
    """Returns whether the upgraded store has the table or view at all. It notes the columns that are gone."""
    session = sides.old.session
    whole = read(session, name, source, columns)
    if not sides.old_takes(whole):
        return True
    if not isinstance(sides.new.run(whole.sql(session)), Failure):
        sides.tried += 1
        return True
    if not sides.new_takes(read(session, name, source, [])):
        return False
    for column in columns:
        if not sides.new_takes(read(session, name, source, [column]), column):
            sides.gone[name].add(column)
    if not sides.gone[name]:  # it fails only with all its columns together
        sides.new_takes(whole)
    return True


def held_reads(sides: RollingSides, name: str, source: str) -> Iterator[Finding]:
    prober = sides.old.session.engine.prober
    now = prober.held_types(sides.new.session, source)
    for column, was in prober.held_types(sides.old.session, source).items():
        if now.get(column, was) != was:
            statement = read(sides.old.session, name, source, [column]).shown(hide_values=True)
            change = f"went from {was.shown} to {now[column].shown}"
            if was.shown == now[column].shown:
                change = f"has a new type that is also called {was.shown}"
            message = (
                f"{column} {change}, so a statement that a running client has prepared fails with "
                f'"cached plan must not change result type"\nSuch a statement is: {statement}\n'
                "Have clients reconnect after the upgrade, or add a column of the new type beside the old one."
            )
            yield CODES.finding("prepared", name, message, object=column)
