import json
import shutil
import subprocess
import sys

import pytest
from support.lab import FIXTURES, codes

from harness.checks.snapshot import snapshot
from harness.engines import InputError
from harness.ownership.port import port
from harness.stores.store import load_store


@pytest.mark.parametrize("name", ["fixture-17.4.0", "fixture-18.0", "fixture-18.0.0"])
def test_the_committed_dumps_are_what_the_port_writes(tmp_path, name):
    dumps = json.loads((FIXTURES / name / "manifest.json").read_text())["dumps"]
    port(
        FIXTURES / name, tmp_path, [engine for engine in dumps if dumps[engine]["source"] == "ported"], overwrite=False
    )
    assert {f.name: f.read_bytes() for f in tmp_path.iterdir()} == {
        f.name: f.read_bytes() for f in (FIXTURES / name).iterdir()
    }


def test_the_committed_stores_are_what_their_recipe_makes(tmp_path):
    shutil.copytree(FIXTURES / "recipes", tmp_path / "recipes")
    subprocess.run([sys.executable, tmp_path / "recipes/reconstruct_18.py"], check=True)
    for name in ("fixture-18.0", "fixture-18.0.0"):
        for dump in ("database.sql", "postgres.sql"):
            assert (tmp_path / name / dump).read_text() == (FIXTURES / name / dump).read_text()


def test_17_4_0_ported_to_postgres_against_its_native_recording(lab):
    port(FIXTURES / "fixture-17.4.0", lab.folder / "ported", ["postgres"], overwrite=False)
    databases = [
        lab.shared.restore(load_store(path), "postgres", False)
        for path in (lab.folder / "ported", FIXTURES / "fixture-17.4.0")
    ]
    with snapshot(databases[0], "organization_id") as ported, snapshot(databases[1], "organization_id") as native:

        def counts(side):
            return {name: (table.rows, table.null_rows) for name, table in side.census.by_table.items()}

        def wrapped(side):
            return {name for table in side.census.by_table.values() for name in table.coalesce_uniques}

        def json_columns(side):
            return sum(column.type == "json" for table in side.catalog.tables.values() for column in table.columns)

        def is_constraint(side):
            return side.catalog.tables["sys_member"].index("uniq_sys_member_organization_id_user_id").constraint

        assert counts(ported) == counts(native)
        assert wrapped(ported) ^ wrapped(native) == {"idx_sys_view_def_active"} == wrapped(ported) - wrapped(native)
        assert (json_columns(ported), json_columns(native)) == (13, 14)
        assert (is_constraint(ported), is_constraint(native)) == (True, True)


THEIRS = """CREATE TABLE `showcase_task` (`id` varchar(255), `organization_id` varchar(255), `done` boolean default '0',
  `due` datetime, `title` text default 'it''s', `size` float, primary key (`id`));
INSERT INTO `showcase_task` VALUES ('t1', 'a', 1, 1760000000000, 'two
lines \\ 🚲', 0.1);
CREATE UNIQUE INDEX `uniq_showcase_task_organization_id_title` ON `showcase_task` (COALESCE(`organization_id`, '__global__'), `title`);
"""


def their_folder(lab, dump=THEIRS):
    lab.write("theirs/database.sql", dump.encode())
    return lab.write("theirs/manifest.json", '{"ref": "main", "sha": "abc", "tables": {"showcase_task": 1}}').parent


def test_objectstacks_own_folder_is_ported_into_another_and_keeps_its_values(lab, server_engine):
    before = {path: path.read_bytes() for path in their_folder(lab).iterdir()}
    assert lab.cli("ownership", "port", "theirs", "--out", "ours").returncode == 0
    assert {path: path.read_bytes() for path in (lab.folder / "theirs").iterdir()} == before
    store = load_store(lab.folder / "ours")
    assert (store.source("sqlite"), store.source(server_engine)) == ("recorded", "ported")
    ((done, due, title, size),) = lab.run(
        lab.shared.restore(store, server_engine, False), "SELECT done, due, title, size FROM showcase_task"
    )
    assert (done, f"{due:%Y-%m-%d %H:%M:%S}", title, size) == (True, "2025-10-09 08:53:20", "two\nlines \\ 🚲", 0.1)
    again = lab.cli("ownership", "port", "theirs", "--out", "ours")
    assert (again.returncode, "Give --force" in again.stderr) == (2, True)


@pytest.mark.parametrize(
    ("more", "says"),
    [
        ("CREATE VIEW v AS SELECT 1;", "Cannot port the view v"),
        ("CREATE INDEX i ON showcase_task (lower(title));", "Cannot port showcase_task"),
        ("UPDATE showcase_task SET done = 'maybe';", "Cannot port showcase_task.done"),
    ],
)
def test_what_cannot_be_ported_is_named_and_nothing_is_written(lab, more, says):
    with pytest.raises(InputError, match=says):
        port(their_folder(lab, THEIRS + more), lab.folder / "ours", ["mysql"], overwrite=False)
    assert not (lab.folder / "ours").exists()


@pytest.mark.nightly
def test_their_folder_goes_through_the_ceremony_with_tables_that_we_do_not_declare(lab):
    ours = json.loads((FIXTURES / "fixture-18.0/manifest.json").read_text())["dumps"]["sqlite"]["tables"]
    unowned = THEIRS.replace("'t1', 'a'", "'t1', NULL")
    lab.write("fixture-18.0/database.sql", (FIXTURES / "fixture-18.0/database.sql").read_bytes() + unowned.encode())
    lab.write("fixture-18.0/manifest.json", json.dumps({"ref": "main", "tables": ours | {"showcase_task": 1}}))
    (run,) = lab.cells(suite="ownership", stores=["./fixture-18.0"], postures=["single"], engines=["sqlite"])
    assert (run.result.outcome, run.result.after.null_rows) == ("upgraded", 0)
    assert (codes(run.result), run.result.after.by_table["showcase_task"].tenant_column) == (set(), "not-null")
