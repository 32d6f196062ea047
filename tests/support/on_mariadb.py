"""Run the tables of cases a second time, nightly, with MariaDB in the place of MySQL."""

import pytest

_TABLES = ("tests/checks/", "tests/trials/", "tests/generate/", "tests/run/test_upgrade_cases.py")
_ENGINE_ARGUMENTS = ("engine", "server_engine")

# Parts of the ids of tests that hold on MySQL alone. tests/engines/test_mariadb*.py say what MariaDB does instead.
_ONLY_ON_MYSQL = {}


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
