"""How engines are registered, and how the files of `harness.engines` rest on each other."""

import pickle
import subprocess
import sys
from graphlib import TopologicalSorter

import grimp
import pytest

from harness.engines import DEFAULT_ENGINES, DUMP_KINDS, ENGINES, database_at, get_engine, registry

SQLITE_RUN = """
import sys
from harness import api

assert api.run().exit_status == 0
print(*sorted({"sqlalchemy", "psycopg", "pymysql", "libsql", "libsql_client"} & set(sys.modules)))
"""


def test_no_files_of_the_engines_import_each_other_in_a_circle():
    """The graph has the imports inside functions and under TYPE_CHECKING too."""
    graph = grimp.build_graph("harness", cache_dir=None)
    modules = {"harness.engines", *graph.find_descendants("harness.engines")}
    imports = {module: graph.find_modules_directly_imported_by(module) & modules for module in modules}
    order = list(TopologicalSorter(imports).static_order())  # raises CycleError, which lists the circle
    assert order.index("harness.engines.session") < order.index("harness.engines.base")


def test_the_engines_that_come_with_the_harness():
    assert ENGINES == ("sqlite", "postgres", "mysql", "mariadb", "libsql", "libsql-remote")
    assert DEFAULT_ENGINES == ("sqlite", "postgres", "mysql")
    assert (*DEFAULT_ENGINES, "mariadb") == DUMP_KINDS


def test_a_small_subclass_registers_itself(monkeypatch):
    monkeypatch.setattr(registry, "_engines", dict(registry._engines))

    class Fork(type(get_engine("mysql"))):
        name = "fork"
        schemes = ("fork",)

    registry.register(Fork())
    engine = database_at("fork://someone@localhost/shop").engine
    assert (engine.name, engine.dump_kind, engine.ddl_family) == ("fork", "mysql", "mysql")
    assert (registry.dump_kinds(), registry.default_engines()) == (DUMP_KINDS, DEFAULT_ENGINES)
    with pytest.raises(ValueError, match="already registered"):
        registry.register(Fork())


def test_a_database_is_the_same_in_another_process():
    database = database_at("file:shop.db")
    assert {pickle.loads(pickle.dumps(database))} == {database}
    assert database != database_at("sqlite+libsql:///shop.db")


def test_a_run_on_sqlite_imports_no_other_driver_and_no_sqlalchemy(lab):
    lab.suite("sqlite", "CREATE TABLE t (id integer);\nINSERT INTO t VALUES (1);", "ALTER TABLE t ADD n integer;")
    done = subprocess.run([sys.executable, "-c", SQLITE_RUN], cwd=lab.folder, capture_output=True, text=True)
    assert (done.returncode, done.stdout.strip()) == (0, ""), done.stderr
