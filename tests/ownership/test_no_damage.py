"""After the ceremony, one value is spoiled. Whichever it is, the bundled suite must fail the cell."""

import random
import shutil
import sqlite3
from contextlib import closing

import pytest
from support.lab import codes

from harness import extensions
from harness.checks.evidence import Evidence
from harness.checks.snapshot import snapshot
from harness.engines import database_at
from harness.ownership import marker
from harness.results import Cell

STORES = ["fixture-17.0.0", "fixture-17.0.0-upgraded", "fixture-17.4.0", "fixture-18.0-tenants", "fixture-18.0.0"]
MOVED_FROM = {
    "sys_identity_email": "sys_email",
    "sys_platform_setting": "sys_setting",
    "sys_platform_setting_audit": "sys_setting_audit",
}
TAKES_OLD_DATA = {"sys_user_permission_set": {"permission_set"}}  # the boot adds it, and the ceremony fills it


def rows_by_key(connection, table):
    found = connection.execute(f'SELECT rowid AS "#", * FROM "{table}"').fetchall()
    return {row[1]: dict(row) for row in found}


def places(old_file, new_file):
    """Each column that holds old data, in one row of each kind: moved, left alone, or changed in the same columns."""
    with closing(sqlite3.connect(old_file)) as old, closing(sqlite3.connect(new_file)) as new:
        old.row_factory = new.row_factory = sqlite3.Row
        listing = "SELECT name FROM sqlite_master WHERE type = 'table' ORDER BY name"
        had = {name: rows_by_key(old, name) for (name,) in old.execute(listing).fetchall()}
        for (table,) in new.execute(listing).fetchall():
            kinds = {}
            for key, row in rows_by_key(new, table).items():
                stayed, moved = had.get(table, {}).get(key), had.get(MOVED_FROM.get(table), {}).get(key)
                if (was := stayed or moved) and key != marker.ID:
                    columns = sorted(row.keys() & (was.keys() | TAKES_OLD_DATA.get(table, set())) - {"#"})
                    changed = tuple(name for name in columns if was.get(name) != row[name])
                    kinds.setdefault((bool(stayed), changed), (row, columns))
            for row, columns in kinds.values():
                yield from ((table, column, row["#"], row[column]) for column in columns)


def spoiled(value):
    return value + 1 if isinstance(value, int | float) else f"x{value or ''}"


def passed_despite_damage(run, suite, folder, choose):
    """Returns the places that were spoiled, and those at which no check of the cell objected."""
    assert run.result.verdict == "pass"
    template, path = run.templates.old(), shutil.copy(run.upgraded.main.name, folder / "spoiled.db")
    chosen, missed = choose(list(places(template.readable.main.name, path))), []
    checks = extensions.installed(extensions.CHECKS)
    with (
        closing(sqlite3.connect(path, isolation_level=None)) as spoiler,
        template.snapshot() as before,
        snapshot(database_at(f"file:{path}"), "organization_id") as after,
    ):

        def fails():
            evidence = Evidence(before, after, None, run.intent)
            found = (each for check in checks for each in check.run(evidence, suite))
            return any(suite.weigh(each).fails and not evidence.intent.reason_for(each) for each in found)

        assert not fails()
        for table, column, rowid, value in chosen:
            update = f'UPDATE "{table}" SET "{column}" = ? WHERE rowid = ?'
            assert spoiler.execute(update, (spoiled(value), rowid)).rowcount == 1
            if not fails():
                missed.append(f"{table}.{column}")
            spoiler.execute(update, (value, rowid))
        assert not fails()
    return chosen, missed


@pytest.fixture
def sweep(bundled_run, tmp_path):
    def run(store, choose=list):
        cell = bundled_run.cell(Cell(store, "single", "sqlite"))
        try:
            return passed_despite_damage(cell, bundled_run.matrix.suite, tmp_path, choose)
        finally:
            cell.discard()

    return run


def test_a_sample_of_the_sweep(sweep):
    chosen, missed = sweep("fixture-18.0-tenants", lambda every: random.Random(0).sample(every, 20))
    assert (len(chosen), missed) == (20, [])


@pytest.mark.nightly
@pytest.mark.parametrize("store", STORES)
def test_the_whole_sweep(sweep, store):
    chosen, missed = sweep(store)
    columns = {place[:2] for place in chosen}
    print(f"{store}: {len(chosen)} values in {len(columns)} columns of {len(dict(columns))} tables")
    assert (len(columns) > 400, missed) == (True, [])


DAMAGE = """
UPDATE sys_identity_email SET from_address = 'x', body_text = 'x';
UPDATE sys_platform_setting SET value_enc = 'x' WHERE id = 'setting_global';
UPDATE sys_platform_setting_audit SET old_hash = 'x', new_hash = 'x';
UPDATE sys_job_queue SET payload_json = REPLACE(payload_json, 'mail_reset', 'mail_magic');
UPDATE sys_record_share SET source_id = 'front_desk' WHERE source_id = 'shop_large_invoices';
UPDATE shop_customer SET organization_id = 'org_north' WHERE id = 'customer_nobody';
INSERT INTO sys_metadata_activation (id, metadata_type, name) VALUES ('x', 'webhook', 'x');
"""
SPOILER = """
import migrate
from harness.ownership.cli import main

def ceremony_and_damage(url, work):
    main("boot", "--database-url", url)
    main("plan", "--database-url", url, "--out", f"{work}/plan.json")
    main("apply", "--database-url", url, "--plan-file", f"{work}/plan.json", "--backup-taken")
    migrate.main(url, "damage.sql", "none")
"""
SUITE = """
extends = "ownership"
[subject]
upgrade = { name = "apply", call = "spoiler:ceremony_and_damage", args = "{url} {work}" }
boot = { call = "harness.ownership.cli:main", args = "boot --database-url {url}" }
"""


@pytest.mark.nightly
@pytest.mark.parametrize(
    "engine", ["sqlite", *(pytest.param(name, marks=pytest.mark.nightly) for name in ("postgres", "mysql", "libsql"))]
)
def test_a_whole_cell_names_the_damage_to_what_moved_was_rewritten_or_got_an_owner(lab, engine):
    lab.suite(engine, "", "")
    lab.write("damage.sql", DAMAGE.replace("INSERT", "TRY INSERT"))
    lab.write("spoiler.py", SPOILER)
    lab.write("upgrade-harness.toml", SUITE)
    (run,) = lab.cells(stores=["fixture-18.0-tenants"], postures=["single"], engines=[engine])
    assert run.result.verdict == "fail"
    assert codes(run.result) == {
        "rows.move-differs sys_identity_email",
        "rows.move-differs sys_platform_setting",
        "rows.move-differs sys_platform_setting_audit",
        "rows.move-differs sys_metadata_activation",
        "rows.rewrite-differs sys_job_queue",
        "rows.rewrite-differs sys_record_share",
        "tenant.wrong-owner shop_customer",
    }
