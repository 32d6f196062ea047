"""An engine that is much like another reads its catalog with a small subclass."""

import pytest

from harness.engines.mysql import catalog as mysql
from harness.engines.postgres import catalog as postgres


@pytest.mark.parametrize(("name", "module"), [("mysql", mysql), ("postgres", postgres)])
def test_a_subclass_replaces_one_query(lab, name, module):
    class FirstTableOnly(module.CatalogReader):
        tables_query = module.CatalogReader.tables_query + " LIMIT 1"

    with lab.database(name, "CREATE TABLE a (n int);\nCREATE TABLE b (n int);").connect() as session:
        assert list(FirstTableOnly(session).read().tables) == ["a"]
        assert list(module.read(session).tables) == ["a", "b"]
