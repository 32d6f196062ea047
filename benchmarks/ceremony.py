"""The ceremony's three commands on fixture-18.0, against the statements that they send, replayed.

python -m benchmarks.ceremony [ENGINE ...]
"""

import io
import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout

from benchmarks import bare
from benchmarks.cell import ROUNDS, run_on
from benchmarks.measuring import ENGINES, Ratio, medians, show, timed
from harness.api import Databases, Run
from harness.engines import Database
from harness.ownership import cli


@contextmanager
def copy(whole: Run) -> Iterator[Database]:
    run = whole.cell(whole.cells[0])
    database = run.steps.host.clone(run.templates.old().databases.main)
    yield database
    run.steps.host.drop(database)


def statements(whole: Run) -> list[list[str]]:
    """Of each command."""
    suite, engine = whole.matrix.suite, whole.cells[0].engine
    os.environ.update(suite.variables("single", engine))
    found = []
    with copy(whole) as database, tempfile.TemporaryDirectory() as work, redirect_stdout(io.StringIO()):
        for step in suite.subject.steps("upgrade").values():
            with bare.recorded(database) as sent:
                status = cli.main(*(word.format(work=work, **database.placeholders()) for word in step.words))
            assert status in step.exits
            found.append(sent)
    return found


def ceremony(whole: Run) -> float:
    with copy(whole) as database:
        attempt = whole.cell(whole.cells[0]).steps.run("upgrade", Databases.of(database))
    assert attempt.succeeded, attempt.output
    return attempt.seconds


def replayed(whole: Run, commands: list[list[str]]) -> float:
    with copy(whole) as database:
        return sum(timed(bare.send, database, sent) for sent in commands)


def ratio(engine: str) -> Ratio:
    with run_on(engine) as whole:
        commands = statements(whole)
        ours, least = medians(ROUNDS, lambda: ceremony(whole), lambda: replayed(whole, commands))
    return Ratio(f"The ceremony on {engine}", ours, f"its {sum(map(len, commands)):,} statements", least, 2)


if __name__ == "__main__":
    show(map(ratio, sys.argv[1:] or ENGINES))
