"""Stores that pass through several releases."""

import json

import pytest
from support.lab import MIGRATE, codes, in_dialect

from harness import api

BY_DAY = ["sqlite", "postgres", "mysql", pytest.param("libsql", marks=pytest.mark.nightly)]
OLD = """
CREATE TABLE schema_migrations (version integer);
INSERT INTO schema_migrations VALUES (1);
CREATE TABLE notes (id integer PRIMARY KEY, body varchar(50), draft varchar(50));
INSERT INTO notes VALUES (1, 'kept', 'old');
"""
ADD_SEEN, ADD_RANK = "ALTER TABLE notes ADD COLUMN seen integer", "ALTER TABLE notes ADD COLUMN place integer"
# As real releases do, each takes only a store of its own release or of the one before.
RELEASE = """
import sys
from migrate import connect

def main(url, version, *statements):
    cursor = connect(url).cursor()
    cursor.execute("SELECT max(version) FROM schema_migrations")
    behind = int(version) - cursor.fetchone()[0]
    if behind not in (0, 1):
        sys.exit(f"release {version} cannot open this store")
    for statement in [*statements, f"INSERT INTO schema_migrations VALUES ({version})"] * behind:
        cursor.execute(statement)
"""


def release(version, *statements, **keys):
    arguments = json.dumps(["{url}", str(version), *statements])
    more = "".join(f', {key} = "{value}"' for key, value in keys.items())
    return f'{{ call = "release:main", args = {arguments}{more} }}'


def judged(lab, engine, subject, old=OLD, name="v1", **options):
    lab.suite(engine, old, "")
    lab.write(f"{name}.sql", in_dialect(old, engine))
    lab.write("release.py", RELEASE)
    lab.write("upgrade-harness.toml", f'stores = "{name}.sql"\nengines = ["{engine}"]\n[subject]\n{subject}')
    (run,) = lab.cells(**options)
    return run.result


TWO_HOPS = f"via = {release(2, ADD_SEEN, release='2')}\nupgrade = {release(3, ADD_RANK)}\n"


@pytest.mark.parametrize("engine", BY_DAY)
def test_only_the_last_release_runs_twice(lab, engine):
    result = judged(lab, engine, TWO_HOPS, strict=True)
    assert (result.verdict, [step.name for step in result.steps]) == ("pass", ["via", "upgrade", "rerun upgrade"])


def test_as_steps_of_one_upgrade_they_both_run_twice(lab):
    result = judged(lab, "sqlite", f"upgrade = [{release(2, ADD_SEEN)}, {release(3, ADD_RANK)}]")
    assert codes(result) == {"rerun.failed"}


@pytest.mark.parametrize(("name", "steps"), [("v2", ["upgrade"]), ("v1.9", ["via", "upgrade"])])
def test_a_store_passes_only_through_the_releases_after_its_own(lab, name, steps):
    result = judged(lab, "sqlite", TWO_HOPS, f"{OLD}{ADD_SEEN};\nINSERT INTO schema_migrations VALUES (2);", name)
    assert (result.verdict, [step.name for step in result.steps][:-1]) == ("pass", steps)


def test_what_a_release_on_the_way_loses_or_breaks_is_found(lab):
    broken = "CREATE TRIGGER audit AFTER INSERT ON notes BEGIN INSERT INTO nowhere VALUES (1); END"
    via = release(2, "UPDATE notes SET draft = NULL", broken)
    result = judged(lab, "sqlite", f"via = {via}\nupgrade = {release(3, ADD_RANK)}")
    assert codes(result) == {"rows.changed notes", "use.insert notes"}


def test_a_release_on_the_way_that_fails_fails_the_cell(lab):
    result = judged(lab, "sqlite", f"via = {release(5)}\nupgrade = {release(3)}")
    assert (result.outcome, codes(result)) == ("failed", {"upgrade.failed"})
    assert "release 5 cannot open this store" in result.findings[0].message


def test_trials_start_from_the_release_before_the_last(lab):
    subject = f"""
via = {release(2, "ALTER TABLE notes DROP COLUMN draft", release="2")}
upgrade = {release(3, ADD_RANK)}
[[drop]]
release = "2"
table = "notes"
columns = "draft"
"""
    assert codes(judged(lab, "sqlite", subject, rolling=True, fill=True, strict=True)) == set()


def test_a_release_on_any_other_step_is_refused(lab):
    with pytest.raises(api.InputError, match="only a step of `via` has a `release`"):
        judged(lab, "sqlite", f"upgrade = {release(2, release='2')}")


CREATE = "CREATE TABLE tags (id integer PRIMARY KEY, label varchar(20))"
ALTER = "ALTER TABLE tags ADD COLUMN colour varchar(20)"
NEXT = "INSERT INTO schema_migrations VALUES (0)"  # a migration ends


@pytest.mark.parametrize("engine", BY_DAY)
@pytest.mark.parametrize(
    ("statements", "untested"),
    [([CREATE, NEXT, ALTER], ["tags"]), ([CREATE, ALTER], []), ([CREATE, NEXT, ADD_SEEN], [])],
    ids=["changed by a later migration", "changed by the same one", "only added"],
)
def test_a_table_that_is_added_and_later_changed_is_named_as_untested(lab, engine, statements, untested):
    result = judged(lab, engine, f"upgrade = {release(2, *statements)}")
    assert result.verdict == "pass"
    assert [found.table for found in result.findings if found.code == "coverage.untested"] == untested


@pytest.mark.parametrize("engine", ["sqlite", "postgres", pytest.param("mysql", marks=pytest.mark.nightly)])
def test_record_moves_a_store_forward(lab, engine, monkeypatch):
    monkeypatch.chdir(lab.folder)
    lab.write("old.sql", OLD)
    lab.write("second.sql", f"{CREATE};\nINSERT INTO tags VALUES (1, 'red');")
    api.record("old.sql", out="v1", release="1", engines=[engine], masks=["notes.draft"], pool=lab.shared)
    before = {file: file.read_bytes() for file in (lab.folder / "v1").iterdir()}
    moved = api.record("v1", out="v2", release="2", populate=[f"{MIGRATE} {{url}} second.sql none"], pool=lab.shared)
    entry = moved.manifest.dumps[engine]
    assert entry.tables == {"notes": 1, "schema_migrations": 1, "tags": 1}
    assert (moved.manifest.release, entry.masked) == ("2", ["notes.draft"])
    assert moved.manifest.made.endswith("Then a populate command moved it forward from the release 1.")
    assert {file: file.read_bytes() for file in before} == before


def test_a_command_that_leaves_the_store_as_it_was_records_nothing(lab):
    with pytest.raises(api.InputError, match="changed nothing"):
        api.record(lab.write("old.sql", OLD), out=lab.folder / "v2", populate=["true {url}"], engines=["sqlite"])
    assert not (lab.folder / "v2").exists()


def test_a_live_database_is_never_moved_forward(lab):
    url = lab.database("postgres", OLD).placeholders()["url"]
    with pytest.raises(api.InputError, match="never runs on a live database"):
        api.record(url, out=lab.folder / "v2", populate=["true {url}"])
