"""Wagtail, by its one command. The test installs two releases from their registry."""

import shutil
import subprocess

import pytest
from support.lab import ROOT, codes
from support.projects import BIN

from harness import api


@pytest.mark.nightly
def test_wagtail_loses_its_search_queries_on_postgres_and_exits_0(lab):
    examples = shutil.copytree(ROOT / "examples", lab.folder / "examples", ignore=shutil.ignore_patterns("build"))
    command = ["make", "-C", examples, "wagtail", f"BIN={BIN}", "ARGS=--jobs 1"]
    made = subprocess.run(command, env=lab.environment("postgres"), capture_output=True, text=True)
    assert "FAIL. 2 cells: 2 fail" in made.stdout, made.stdout + made.stderr
    sqlite, postgres = api.report(examples / "wagtail/build/report").cells
    assert (postgres.step("upgrade").status, postgres.step("boot").status) == (0, 0)
    assert codes(postgres) == {
        "rows.move-differs wagtailsearch_query",
        "rows.move-differs wagtailsearch_querydailyhits",
        "drift.foreign-key-missing wagtailsearchpromotions_searchpromotion",
    }
    tables = postgres.after.by_table
    assert [tables[f"wagtailsearchpromotions_{name}"].rows for name in ("query", "searchpromotion")] == [0, 1]
    assert codes(sqlite) == {"upgrade.failed"}
    assert "has an invalid foreign key" in sqlite.step("upgrade").output
