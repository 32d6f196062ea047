"""Run the tables of cases a second time, nightly, with MariaDB in the place of MySQL."""

import pytest

_TABLES = ("tests/checks/", "tests/trials/", "tests/generate/", "tests/run/test_upgrade_cases.py")
_ENGINE_ARGUMENTS = ("engine", "server_engine")

# Parts of the ids of the tests that hold on MySQL alone, under the reason.
_ONLY_ON_MYSQL = {
    "MariaDB has no index on an expression": (
        *("INDEX i ON t ((", "INDEX i ON t (name, (", "INDEX i ON t (org, (", "is_found_inside_an_expression"),
        *("a table and a column are renamed", "a functional index becomes plain", "a COALESCE unique becomes plain"),
    ),
    "it lacks that parser, collation, clause or function": (
        *("a FULLTEXT index loses its parser", "a new collation makes two", "MySQL's own", "blind to accents"),
    ),
    "it lengthens such a varchar at once": ("varchar-past-255-bytes",),
    "its json_extract gives NULL for what is no JSON": ("a view reads text as JSON",),
    "it stores DEFAULT (pi()) as a constant": ("values-copied-under-a-default-of-their-own",),
    "its GET_LOCK takes no negative timeout": ("take_a_lock_pass[named",),
    "its error has other words": ("a utf8mb4 table cannot reference", "test_a_refused_row_leaves_no_parent"),
    "the test names MySQL's server or files itself": (
        *("test_measure_reads_a_store_folder", "test_diff_gives_a_plain_dump", "test_missing_rights_are_named"),
        *("test_a_seed_gives_one_dump", "test_a_live_database_is_only_read", "test_every_table_of_a_real_store"),
        "test_only_longer_texts_stop_the_way_back",
    ),
}


def add_twin(metafunc):
    takes_an_engine = any(name in metafunc.fixturenames for name in _ENGINE_ARGUMENTS)
    if metafunc.definition.nodeid.startswith(_TABLES) and takes_an_engine and "lab" in metafunc.fixturenames:
        twin = pytest.param("mariadb", marks=pytest.mark.nightly, id="on-mariadb")
        metafunc.parametrize("lab", [pytest.param("mysql", id=pytest.HIDDEN_PARAM), twin], indirect=True)


def is_needless_twin(item):
    params = getattr(getattr(item, "callspec", None), "params", {})
    if params.get("lab") != "mariadb":
        return False
    is_mysqls = any(params.get(name) == "mysql" for name in _ENGINE_ARGUMENTS)
    return not is_mysqls or any(part in item.nodeid for parts in _ONLY_ON_MYSQL.values() for part in parts)
