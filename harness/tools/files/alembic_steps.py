"""Give Alembic's next `upgrade` another job. It then runs through the project's own env.py, as any command does.

    python on_database.py URL alembic_steps.py apply-models then alembic upgrade heads
    python on_database.py URL alembic_steps.py back-to REVISION... then alembic upgrade heads

It runs in the project's Python, which need not have upgrade-harness.
"""

from __future__ import annotations

import sys
from typing import Any

from alembic import autogenerate
from alembic.operations import Operations
from alembic.runtime.migration import MigrationContext, MigrationStep
from alembic.script import ScriptDirectory


def apply_models() -> None:
    """Run the migration that `revision --autogenerate` would write, and write no file."""

    def run_pending(context: MigrationContext, **_: Any) -> None:
        models = context.opts.get("target_metadata")
        if not models:
            return
        operations = Operations(context)
        pending = autogenerate.produce_migrations(context, models).upgrade_ops
        for step in pending.ops if pending else ():
            if not hasattr(step, "ops"):
                operations.invoke(step)
                continue
            # SQLite alters a table by making it anew.
            with operations.batch_alter_table(step.table_name, schema=step.schema) as table:  # type: ignore[attr-defined]
                for change in step.ops:
                    table.invoke(named(change))

    MigrationContext.run_migrations = run_pending  # type: ignore[method-assign,assignment]


def named(change: Any) -> Any:
    """A batch refuses a constraint that has no name."""
    if getattr(change, "constraint_name", "") is None and type(change).__name__.startswith("Create"):
        change.constraint_name = f"from_the_models_{id(change)}"
    return change


def back_to(*revisions: str) -> None:
    """Undo every revision that does not lead to one of these, the newest first."""

    def steps(script: ScriptDirectory, *_: Any) -> list[Any]:
        kept = {each.revision for revision in revisions for each in script.iterate_revisions(revision, "base")}
        added = [each for each in script.walk_revisions() if each.revision not in kept]
        return [MigrationStep.downgrade_from_script(script.revision_map, each) for each in added]

    ScriptDirectory._upgrade_revs = steps  # type: ignore[method-assign,assignment]


if __name__ == "__main__":
    {"apply-models": apply_models, "back-to": back_to}[sys.argv[1]](*sys.argv[2:])
