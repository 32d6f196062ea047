"""What `run --fill` reports, and what it keeps quiet about."""

import json

import pytest
from support.lab import codes
from support.row_faults import FAMILY, INDEX, rebuild, table

NOT_NULL = table("note text"), rebuild("note text NOT NULL")


def filled(lab, old, upgrade, more="", top="", engine="sqlite", **options):
    suite = lab.suite(engine, old, upgrade, more=more)
    suite.write_text(f"{top}\n{suite.read_text()}")
    (run,) = lab.cells(fill=True, **options)
    return run.result


def failing(result):
    return [found for found in result.findings if found.fails]


def test_one_fault_hides_no_other(lab):
    old = table("a text, b integer NOT NULL, c text NOT NULL, d text NOT NULL")
    new = "a text NOT NULL, b integer NOT NULL CHECK (b >= 0), c text NOT NULL UNIQUE, d text NOT NULL"
    result = filled(lab, old, rebuild(new, "id, a, b, c, substr(d, 1, 500)"))
    assert sorted((found.code, found.object) for found in failing(result)) == [
        ("rows.changed", "d"),
        *(("upgrade.failed", name) for name in "abc"),
    ]
    assert result.trials["fill"].data.set_aside >= 3


def test_the_command_prints_the_witness_and_keeps_generated_rows_apart(lab):
    old = table("note text") + "CREATE TABLE kept (id integer PRIMARY KEY);\nINSERT INTO kept VALUES (1);\n"
    lab.suite("sqlite", old, NOT_NULL[1] + "ALTER TABLE kept ADD more text;\n")
    printed = lab.cli("run", "--fill")
    (cell,) = lab.measurement()["cells"]
    (found,) = [each for each in cell["findings"] if each["severity"] == "error"]
    assert (printed.returncode, found["generated"]) == (1, True)
    assert cell["coverage"] == {"changed": 2, "with_rows": 1, "generated": 1}
    assert found["rule"] == '{ table = "t", column = "note", null = false }'
    for line in (found["witness"].strip(), found["rule"], " 1+1/2 "):
        assert line in printed.stdout
    assert "Untested" not in printed.stdout
    for name in ("md", "html", "xml"):
        assert "INSERT INTO" in (lab.folder / f"reports/latest/measurement.{name}").read_text()


def test_what_the_stores_own_rows_show_is_not_reported_twice(lab):
    result = filled(lab, table("note text", "'a'"), "ALTER TABLE t DROP note;\n")
    assert [(found.code, found.generated) for found in failing(result)] == [("rows.column-dropped", False)]


def test_a_data_migration_that_an_empty_store_hides_is_found_and_can_be_declared(lab):
    old, upgrade = table("note text NOT NULL"), "UPDATE t SET note = upper(note);\n"
    (found,) = failing(filled(lab, old, upgrade))
    assert (found.code, found.witness.count("INSERT")) == ("rows.changed", 1)
    lab.suite("sqlite", old, upgrade, more=found.suggestion)
    run = lab.open_run(fill=True, strict=True)
    list(run.results())
    measurement = run.journal.finish()
    assert (measurement.exit_status, measurement.findings) == (0, ())


@pytest.mark.parametrize(
    ("old", "columns", "selected"),
    [
        (table("body text NOT NULL", "'[1]'"), "body text NOT NULL CHECK (json_valid(body))", "*"),
        (table("body text NOT NULL DEFAULT '{}'"), "body text NOT NULL CHECK (json_valid(body))", "*"),
        (table("metadata text NOT NULL"), "metadata text NOT NULL CHECK (json_valid(metadata))", "*"),
        (table("status text NOT NULL", "'on'", "'off'"), "status text NOT NULL CHECK (status IN ('on', 'off'))", "*"),
        (
            table("body text NOT NULL", *[f"""'{{"type": "circle", "size": {size}}}'""" for size in range(8)]),
            "body text NOT NULL CHECK (json_extract(body, '$.type') IS 'circle')",
            "*",
        ),
        (table("is_open integer NOT NULL"), "is_open integer NOT NULL CHECK (is_open IN (0, 1))", "*"),
        (table("email text NOT NULL"), "email text NOT NULL CHECK (email LIKE '%@%')", "*"),
        (table("seen_at text NOT NULL"), "seen_at text NOT NULL, day text NOT NULL", "*, date(seen_at)"),
        (
            table("kind text NOT NULL, body text NOT NULL", "'doc', '[1]'", "'note', 'hello'"),
            "kind text NOT NULL, body text NOT NULL CHECK (kind <> 'doc' OR json_valid(body))",
            "*",
        ),
    ],
)
def test_rows_keep_to_what_the_application_writes(lab, old, columns, selected):
    result = filled(lab, old, rebuild(columns, selected))
    assert (failing(result), result.trials["fill"].data.runs) == ([], 1)


def test_a_count_of_the_stores_own_rows_is_not_asked_of_generated_ones_and_an_invariant_is(lab):
    asserts = (
        '[[assert]]\nname = "count"\nsql = "SELECT count(*) FROM t"\nequals = 1\n'
        '[[assert]]\nname = "all have a size"\ntable = "t"\nsql = "SELECT id FROM t WHERE size IS NULL"\n'
    )
    upgrade = "ALTER TABLE t ADD size integer;\nUPDATE t SET size = length(note);\n"
    assert [found.object for found in failing(filled(lab, table("note text", "'a'"), upgrade, asserts))] == [
        "all have a size"
    ]


def test_seeds_for_an_empty_table_are_no_fault(lab):
    result = filled(lab, table("note text"), "INSERT INTO t (note) VALUES ('seed');\n", strict=True)
    assert failing(result) == []


def test_an_acceptance_holds_for_generated_rows(lab):
    accept = '[[accept]]\ncode = "upgrade.failed"\ntable = "t"\nobject = "note"\nreason = "Known."\n'
    assert filled(lab, *NOT_NULL, accept).verdict == "pass"


def test_a_fault_is_reported_when_the_runs_are_used_up(lab):
    result = filled(lab, *NOT_NULL, fill_runs=1)
    (found,) = failing(result)
    assert (found.witness, "--fill-runs" in found.message, result.trials["fill"].data.runs) == (None, True, 1)
    assert ("fill.unfinished" in codes(result), result.coverage.generated) == (True, 0)


def test_a_rule_may_be_for_the_new_schema_and_a_misspelt_one_is_named(lab):
    rules = '{ table = "t", check = "extra > 0" }, { table = "t", column = "notes", null = false }'
    result = filled(lab, table("note text"), "ALTER TABLE t ADD extra integer;\n", top=f"generate = [{rules}]")
    (found,) = [found for found in result.findings if found.code == "fill.misspelt"]
    assert (result.verdict, result.coverage.generated, "Did you mean 'note'?" in found.message) == ("pass", 1, True)


def test_a_release_that_cannot_read_a_generated_row_is_no_fault_of_the_upgrade(lab):
    lab.write("boot.sql", "SELECT json(CASE WHEN note IS NULL THEN 'no note' ELSE '1' END) FROM t ORDER BY 1;\n")
    boot = 'boot = { call = "migrate:main", args = ["{url}", "boot.sql", "none"] }\n'
    result = filled(lab, table("note text"), INDEX, boot, strict=True)
    assert (result.verdict, "fill.not-served" in codes(result), result.coverage.generated) == ("pass", True, 1)


def test_a_table_that_admits_no_row_is_named(lab):
    result = filled(lab, table("n integer NOT NULL CHECK (n < n)"), INDEX)
    assert (result.verdict, "fill.unfilled t" in codes(result), result.coverage.generated) == ("pass", True, 0)


def test_rows_that_keep_the_upgrade_from_running_give_no_pass(lab):
    old = table("note text") + "CREATE TABLE own_version (number integer);\n"
    suite = lab.suite("sqlite", old, NOT_NULL[1])
    script = lab.folder / "migrate.py"
    script.write_text(script.read_text().replace("schema_migrations (version", "own_version (number"))
    script.write_text(script.read_text().replace("version FROM schema_migrations", "1 FROM own_version"))
    script.write_text(script.read_text().replace("INTO schema_migrations", "INTO own_version"))
    (run,) = lab.cells(fill=True, config=suite)
    assert {"fill.set-aside own_version", "upgrade.failed t"} <= codes(run.result)


def test_a_witness_has_its_parents(lab):
    upgrade = rebuild("team_id integer NOT NULL REFERENCES teams (id) UNIQUE")
    (found,) = failing(filled(lab, FAMILY, upgrade))
    assert [line.split('"')[1] for line in found.witness.splitlines()] == ["teams", "t", "t"]


def test_no_secret_of_the_store_is_in_a_witness(lab):
    columns = "password text NOT NULL, extra text NOT NULL, note text"
    old = table(columns, """'hunter2-hunter2', '{"api_key": "sesame-sesame"}', 'a'""")
    result = filled(lab, old, rebuild(f"{columns} NOT NULL"))
    (found,) = failing(result)
    assert "INSERT" in found.witness
    assert not any(secret in json.dumps([found.witness, found.message]) for secret in ("hunter2", "sesame"))
    assert failing(filled(lab, old, rebuild(f"{columns} NOT NULL"), hide_values=True))[0].witness is None


def test_the_same_store_gives_the_same_witness(lab):
    old, upgrade = table("title text NOT NULL, n integer"), rebuild("title text NOT NULL, n integer NOT NULL")
    assert len({failing(filled(lab, old, upgrade))[0].witness for _ in range(2)}) == 1
