"""Undo every Django migration but those listed, the newest first. An earlier command must have set Django up.

    python on_database.py URL manage.py migrate --check then django_steps.py APP NAME [APP NAME]...

It runs in the project's Python, which need not have upgrade-harness.
"""

# mypy: disable-error-code="import-untyped"

from __future__ import annotations

import sys
from typing import Any

from django.db import connections
from django.db.migrations.executor import MigrationExecutor


def back_to(connection: Any, kept: set[tuple[str, str]]) -> None:
    executor = MigrationExecutor(connection)
    graph = executor.loader.graph
    forwards = executor.migration_plan(graph.leaf_nodes(), clean_start=True)
    plan = []
    for migration, _ in reversed(forwards):
        key = migration.app_label, migration.name
        is_squashed_from_kept = migration.replaces and kept.issuperset(map(tuple, migration.replaces))
        if key not in kept and not is_squashed_from_kept:
            plan.append((migration, True))
    executor.migrate([], plan=plan)


if __name__ == "__main__":
    applied = set(zip(sys.argv[1::2], sys.argv[2::2]))  # noqa: B905  The project's Python may be older than ours
    for each in dict.fromkeys(connections[alias] for alias in connections):  # aliases may share one
        back_to(each, applied)
