"""A mistake in a suite file is named, with the file, the key and the way out."""

import pytest

from harness.errors import InputError
from harness.suite.loading import load

GOOD = 'format = 1\nstores = "old.sql"\n[subject]\nupgrade = "app {url}"\n'
ACCEPT = '[[accept]]\ntable = "t"\nreason = "Why."\n'

MISTAKES = [
    (GOOD.replace("stores", "store"), "unknown key store. Did you mean 'stores'?"),
    (GOOD.replace("upgrade", "upgarde"), "unknown key subject.upgarde. Did you mean 'upgrade'?"),
    (GOOD + "[postures.a]\ntimezone = 'UTC'", "unknown key postures.a.timezone. Did you mean 'time_zone'?"),
    (GOOD + "[postures.a]\ntime_zone = '+09:00'", "postures.a.time_zone: '+09:00' is no time zone"),
    (GOOD + "[[assert]]\nname = 'n'\nsqll = 'x'", "unknown key assert[1].sqll. Did you mean 'sql'?"),
    (GOOD + "boot = [{ run = 'a {url}', exit = [1] }]", "unknown key subject.boot[1].exit. Did you mean 'exits'?"),
    (GOOD + "timeout = 'soon'", "subject.timeout: Input should be a valid number"),
    (GOOD + "version = 1.10", "subject.version: write it in quotes, or give a command"),
    (GOOD + "version = { rnu = 'a' }", "unknown key subject.version.rnu. Did you mean 'run'?"),
    (GOOD + "boot = { call = 'app' }", "write 'app' as package.module:function"),
    (GOOD + 'boot = "app \'{url}"', "cannot split the command into words"),
    (GOOD + "boot = 'app check'", "the step 'boot' does not name the database"),
    (GOOD.replace("format = 1", "format = 2"), "has format 2, and this release reads format 1"),
    ("engines = ['postgresql']\n" + GOOD, "engines[1]: unknown engine 'postgresql'. Did you mean 'postgres'?"),
    (GOOD.replace("old.sql", "nowhere"), "nowhere does not exist"),
    (GOOD + ACCEPT + "code = 'rows.*'", "'rows.*' is not one finding's code"),
    (GOOD + ACCEPT + "code = 'rows.lots'", "Did you mean 'rows.lost'?"),
    (GOOD + "[[accept]]\ncode = 'rows.lost'", "the key accept[1].reason is missing"),
    (GOOD + "[[accept]]\ncode = 'rows.lost'\nreason = 'TODO'", "replace TODO with the reason"),
    (GOOD + ACCEPT + "code = 'rows.lost'\ncells = { store = 'odl' }", "accept[1].cells.store: unknown store 'odl'"),
    (GOOD + "[[refusal]]\nstep = 'aply'\nexit = 1\nsays = 'x'", "refusal[1].step must name a step of the upgrade"),
    (GOOD + "[[refusal]]\nexit = 0\nsays = 'x'", "which is a success for the step"),
    (GOOD + "[[refusal]]\nexit = 1\nsays = ' '", "refusal[1].says[1]: String should have at least 1 character"),
    (GOOD + "[subject]", "is not valid TOML"),
    (f"```toml\n{GOOD}```", "That line has a Markdown fence"),
    ("strict =\u00a0true\n" + GOOD, "That line has a no-break space"),
    (GOOD + "boot = \u201capp {url}\u201d\n", "That line has curly quotes"),
    ("a = " + "[" * 5000, "nested too deeply"),
    ("#" * 2**23 + "\n", "over the limit of 8 MB"),
]


def loaded(lab, text, name="upgrade-harness.toml", **request):
    lab.write("old.sql", "CREATE TABLE t (a int);")
    lab.write(name, text)
    return load(request, lab.folder)


@pytest.mark.parametrize(("text", "says"), MISTAKES, ids=[says for _, says in MISTAKES])
def test_mistake(lab, text, says):
    with pytest.raises(InputError) as error:
        loaded(lab, text)
    assert str(error.value).startswith(str(lab.folder / "upgrade-harness.toml"))
    assert says in str(error.value)


@pytest.mark.parametrize(
    ("request_", "says"),
    [
        ({"stores": ["odl"]}, "Unknown store 'odl'. Did you mean 'old'? Valid: old."),
        ({"postures": ["x"]}, "Unknown posture 'x'. Valid: default."),
        ({"engines": ["oracle"]}, "Valid: sqlite, postgres, mysql"),
        ({"suite": "owner"}, "Unknown suite 'owner'. Did you mean 'ownership'?"),
    ],
)
def test_an_unknown_name_lists_the_valid_ones(lab, request_, says):
    with pytest.raises(InputError) as error:
        loaded(lab, GOOD, **request_)
    assert says in str(error.value)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le"])
def test_a_file_saved_on_windows_reads_the_same(lab, encoding):
    text = GOOD + "[[assert]]\nname = 'é'\nsql = '''SELECT 'a\nb' '''\n"
    assert loaded(lab, text.replace("\n", "\r\n").encode(encoding)).suite == loaded(lab, text).suite


def test_the_suite_may_live_in_pyproject(lab):
    text = "[tool.upgrade-harness]\n" + GOOD.replace("[subject]", "[tool.upgrade-harness.subject]")
    assert [cell.id for cell in loaded(lab, text, "pyproject.toml").cells] == ["old-default-sqlite"]


@pytest.mark.parametrize("told", ["reads_database_url = true", "env = { APP_DB = '{dsn}' }"])
def test_a_command_may_find_the_database_in_its_environment(lab, told):
    assert loaded(lab, GOOD.replace(" {url}", "") + told).suite.subject.upgrade[0].run == ["app"]


def test_a_store_has_cells_only_on_the_engines_that_it_has_dumps_for(lab):
    lab.write("stores/a/database.sql", "CREATE TABLE t (a int);")
    lab.write("stores/a/postgres.sql", "CREATE TABLE t (a int);")
    lab.write("stores/b.sql", "CREATE TABLE t (a int) ENGINE=InnoDB;")
    lab.write("stores/README.md", "Not a store.")
    matrix = loaded(lab, GOOD.replace("old.sql", "stores"))
    assert [cell.id for cell in matrix.cells] == ["a-default-sqlite", "a-default-postgres", "b-default-mysql"]
    assert matrix.no_dump[0] == "a has no cell on mysql: the folder has no dump for it"


def test_a_misspelt_parent_is_bad_input_not_a_check_that_is_skipped(lab):
    more = '[tenant]\ncolumn = "org"\nparents = { "line.order_id" = "ordres" }'
    lab.suite(
        "sqlite", "CREATE TABLE orders (id integer PRIMARY KEY);", "CREATE TABLE line (order_id, org);", more=more
    )
    (run,) = lab.cells()
    assert run.result.verdict == "error"
    assert "no table ordres. Did you mean 'orders'?" in run.result.findings[0].message
