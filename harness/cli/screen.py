"""What the command line shows during a run and after it. A pipe gets plain lines."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from harness.results import Cell, CellResult, Measurement

STDOUT, STDERR = 1, 2


def with_progress(results: Iterable[CellResult], total: int) -> Iterator[CellResult]:
    from harness.report.layout import wrapped
    from harness.report.progress import is_terminal, with_bar

    troubled, has_bar = 0, is_terminal(STDERR)

    def remark() -> str:
        return f"{troubled} did not pass" if troubled else ""

    if has_bar:
        results = with_bar(results, total, "cell", STDERR, remark=remark)
    for number, result in enumerate(results, 1):
        yield result
        troubled += result.verdict != "pass"
        if total > 1 and not has_bar:
            click.echo(wrapped(f"[{number}/{total}] {result.verdict} {result.id}"), err=True)


def show(measurement: Measurement, folder: Path | None, command_for: Callable[[Cell], str] | None = None) -> None:
    from harness.report import progress, terminal

    colour = progress.is_terminal(STDOUT) and not os.environ.get("NO_COLOR")
    click.echo(terminal.render(measurement, command_for, folder, colour=colour))
