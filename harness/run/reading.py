"""What `measure` and `diff` read of their sources."""

from collections.abc import Iterator
from dataclasses import replace

from harness.checks.drift import drift
from harness.checks.snapshot import snapshot
from harness.engines.databases import Databases
from harness.results import Census, Finding
from harness.run.several import census_of, told_where
from harness.schema import Catalog
from harness.suite.binding import bound
from harness.suite.intent import Intent


def census_of_all(databases: Databases, tenant_column: str) -> Census:
    censuses = {}
    for name, database in databases.items():
        with snapshot(database, tenant_column) as taken:
            censuses[name] = taken.census
    return census_of(censuses)


def differences_between(first: Databases, second: Databases) -> Iterator[Finding]:
    names = dict.fromkeys([*first, *second])
    for name in names:
        one, other = _catalog(first, name), _catalog(second, name)
        intent = bound(Intent(), one, other)  # so that it knows the ledgers
        for found in drift(one, other, intent, ("the first", "the second")):
            yield told_where(replace(found, database=name)) if len(names) > 1 else found


def _catalog(databases: Databases, name: str) -> Catalog:
    if name not in databases:
        return Catalog({})
    with databases[name].connect(read_only=True) as session:
        return session.catalog()
