"""The databases of one installation."""

from collections.abc import Callable, Iterator, Mapping

from harness.engines.base import Database

MAIN = "main"


class Databases(Mapping[str, Database]):
    """By name. Today a store has one, `main`."""

    def __init__(self, members: Mapping[str, Database]) -> None:
        self._members = dict(members)

    @classmethod
    def of(cls, main: Database) -> "Databases":
        return cls({MAIN: main})

    def __getitem__(self, name: str) -> Database:
        return self._members[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._members)

    def __len__(self) -> int:
        return len(self._members)

    @property
    def main(self) -> Database:
        return self[MAIN]

    def map(self, change: Callable[[Database], Database]) -> "Databases":
        return Databases({name: change(database) for name, database in self.items()})
