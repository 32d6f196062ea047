"""`comment`, which puts a saved run into words for a pull request."""

import os
from pathlib import Path

import click


@click.command()
@click.argument("run", type=Path, default="reports/latest")
@click.option("--post", is_flag=True, help="In GitHub Actions: write the job summary, and add or update the comment.")
@click.option("--title", default="", metavar="TEXT", help="What was checked. Each title has a comment of its own.")
@click.option("--log", type=Path, metavar="FILE", help="The run's output, to quote if it judged nothing.")
def comment(run: Path, post: bool, title: str, log: Path | None) -> int:
    """Print a saved run as a comment for a pull request, or post it.

    RUN is a measurement.json or its folder. Default: reports/latest.
    """
    from harness import api
    from harness.report.comment import changes_nothing, never_started, render
    from harness.report.github import Job
    from harness.report.text import without_passwords

    if log and not (run.exists() and api.report(run).cells):
        text, is_news = never_started(without_passwords(log.read_text("utf-8", "replace")), title), True
    else:
        measurement = api.report(run)
        text, is_news = render(measurement, title), not changes_nothing(measurement)
    if post:
        click.echo(Job.of(os.environ).publish(text, title, is_news=is_news))
    else:
        click.echo(text.encode(), nl=False)
    return 0
