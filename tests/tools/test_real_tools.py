"""Each tool file, with the tool itself: `check` finds the project and its engine, and runs its migrations."""

import pytest
from support import tool_installs
from support.lab import codes
from support.tool_projects import NOTE, PAID, PROJECTS, PURGE, Dbmate, Knex, story

BY_DAY = [(Knex, "postgres"), (Dbmate, "sqlite")]


@pytest.fixture(
    params=[
        pytest.param(
            (kind, engine),
            id=f"{kind.__name__}-{engine}",
            marks=[] if (kind, engine) in BY_DAY else pytest.mark.nightly,
        )
        for kind in PROJECTS
        for engine in kind.engines
    ]
)
def project(request, lab):
    kind, engine = request.param
    return kind(lab, engine, tool_installs.FEW if request.param in BY_DAY else tool_installs.ALL)


def test_correct_migrations_pass_and_are_taken_back(project):
    project.add(NOTE, PAID)
    goes_back = project.engine in project.downgrades_on
    cell = project.check(downgrade=goes_back or None)
    assert (cell.verdict, codes(cell)) == ("pass", set()), story(cell)
    assert cell.outcome == "upgraded"
    assert ("downgrade" in cell.trials) == goes_back


def test_a_migration_that_loses_rows_fails(project):
    project.add(PURGE)
    cell = project.check()
    assert (cell.verdict, codes(cell)) == ("fail", {"rows.lost invoice"}), story(cell)
