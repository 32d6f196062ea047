"""The plugin in a user's own project."""

import pytest
from support.lab import ROOT
from support.pytests import OLD, UPGRADE, run_pytest

POSTURES = '[postures.good]\n[postures.bad]\nenv = { POSTURE = "bad" }'
SCENARIOS = """
import pytest

def test_clones_are_private(store, upgraded, cell):
    store.insert("t", id=2)
    upgraded.insert("t", id=3, n=0)
    assert store.census().rows == 2 and cell.before.rows == 1

@pytest.mark.posture("good")
def test_the_subject_runs_on_a_clone(store, subject):
    assert subject.upgrade(store).succeeded
    assert store.rows("t") == [{"id": 1, "n": None}]

@pytest.mark.engine("mysql")
def test_one_with_no_cell_in_this_run(cell):
    assert False

def test_an_ordinary_one():
    assert True
"""


@pytest.mark.parametrize("workers", [[], ["-n", "2"]])
def test_a_suite_file_is_enough_for_one_test_a_cell_and_the_table(lab, workers):
    lab.suite("sqlite", OLD, UPGRADE, more=POSTURES)
    lab.write("tests/test_mine.py", SCENARIOS)
    lab.write("pytest.ini", "[pytest]\ntestpaths = tests\n")
    status, printed = run_pytest(lab, *workers)
    assert status == 1
    assert "1 failed, 5 passed in" in printed
    assert "FAILED upgrade-harness.toml::test_upgrade[old-bad-sqlite]" in printed
    assert "2 cells: 1 pass, 1 fail" in printed.splitlines()[-2]
    assert [[step["name"] for step in cell["steps"]] for cell in lab.measurement()["cells"]] == [
        ["upgrade", "rerun upgrade"]
    ] * 2
    assert list((lab.folder / "temp").glob("upgrade-harness-*")) == []


def test_k_selects_cells_and_a_file_selects_only_its_tests(lab):
    lab.suite("sqlite", OLD, UPGRADE, more=POSTURES)
    lab.write("test_mine.py", "def test_plain(): assert True")
    status, printed = run_pytest(lab, "-k", "[old-good-sqlite]")
    assert (status, "1 cell: 1 pass" in printed) == (0, True)
    assert "upgrade-harness.toml::" not in run_pytest(lab, "test_mine.py")[1]
    assert "1 failed, 1 passed" in run_pytest(lab, "upgrade-harness.toml")[1]
    assert "1 failed, 2 passed" in run_pytest(lab, ".")[1]


@pytest.mark.nightly
def test_a_default_engine_that_cannot_be_had_skips_and_a_named_one_fails(lab):
    suite = lab.suite("sqlite", OLD, UPGRADE)
    suite.write_text(suite.read_text().replace('"old.sql"\nengines = ["sqlite"]', '"old"'))
    for name in ("database", "mysql"):
        lab.write(f"old/{name}.sql", OLD)
    assert "1 passed, 1 skipped" in run_pytest(lab)[1]
    status, printed = run_pytest(lab, "--harness-engine", "mysql")
    assert (status, "HARNESS_MYSQL_URL is not set" in printed) == (1, True)


def test_a_stale_acceptance_fails_a_run_whose_tests_all_pass(lab):
    lab.suite("sqlite", OLD, UPGRADE, more='[[accept]]\ncode = "rows.lost"\ntable = "t"\nreason = "Why."')
    status, printed = run_pytest(lab)
    assert (status, "suite.stale-acceptance" in printed) == (1, True)


@pytest.mark.nightly
@pytest.mark.parametrize("workers", [(), ("-n", "1")], ids=["alone", "xdist"])
def test_a_warning_about_the_suite_is_shown_and_fails_only_a_strict_run(lab, workers):
    lab.suite("sqlite", OLD, UPGRADE, more='[[delete]]\ntable = "unheard_of"')
    status, printed = run_pytest(lab, *workers)
    assert (status, "warning suite.idle-declaration unheard_of" in printed) == (0, True)
    status, printed = run_pytest(lab, *workers, "--harness-strict")
    assert (status, "error suite.idle-declaration unheard_of" in printed) == (1, True)


@pytest.mark.nightly
def test_mistakes_in_the_suite_and_in_a_mark_are_named(lab):
    lab.suite("sqlite", OLD, UPGRADE)
    lab.write("test_mine.py", "import pytest\n@pytest.mark.store('odl')\ndef test_it(cell): assert cell")
    assert "Unknown store 'odl'. Did you mean 'old'?" in run_pytest(lab)[1]
    lab.write("upgrade-harness.toml", "stoers = 1")
    status, printed = run_pytest(lab)
    assert (status, "Did you mean 'stores'?" in printed) == (4, True)


def test_without_a_suite_it_does_nothing_and_imports_nothing_heavy(lab):
    lab.write("pyproject.toml", '[project]\ndependencies = ["upgrade-harness"]\n')
    lab.write(
        "test_mine.py",
        """
        import sys, pytest

        @pytest.fixture
        def store(): return "mine"

        def test_it(store):
            assert store == "mine"
            assert {name for name in sys.modules if name.startswith("harness")} == {"harness", "harness.options", "harness.plugin"}
            assert not {"sqlalchemy", "sqlglot", "pydantic"} & set(sys.modules)
        """,
    )
    assert "1 passed" in run_pytest(lab)[1]
    assert not (lab.folder / "reports").exists()


@pytest.mark.nightly
def test_with_the_equivalence_off_the_drift_scenarios_go_red(lab):
    chosen = ["scenarios", "-k", "fixture_18 and single and sqlite and no_drift", f"--harness-out={lab.folder}"]
    status, printed = run_pytest(lab, *chosen, folder=ROOT, OWNERSHIP_EQUIVALENCE="off")
    assert status == 1
    assert "FAILED scenarios/test_born_store.py::test_has_no_drift_without_the_ceremony" in printed
    assert "FAILED scenarios/test_both_18_stores.py::test_it_then_boots_with_no_drift[fixture_18_0-" in printed
    assert " passed" not in printed.splitlines()[-1]
