"""The databases of one installation."""

import re
from collections.abc import Callable, Iterator, Mapping

from harness.engines.base import Database

MAIN = "main"

NAME = re.compile(r"\w[\w-]{0,62}", re.A)  # it is part of a file's name, a placeholder and a variable


def checked_name(name: str) -> str:
    if not NAME.fullmatch(name):
        raise ValueError(f"{name!r} cannot name a database. Use up to 63 letters, digits, underscores and hyphens")
    return name


def variable_of(database: str) -> str:
    """The one in which a step finds the database's address."""
    return f"DATABASE_URL_{database.upper().replace('-', '_')}"


def qualified(name: str, database: str) -> str:
    """For where the tables of several databases stand in one list."""
    return name if database == MAIN else f"{database}:{name}"


class Databases(Mapping[str, Database]):
    """By name. Most stores have one, `main`. With several, each is judged and tried in turn, as the `focus`."""

    def __init__(self, members: Mapping[str, Database], focus: str = MAIN) -> None:
        self._members, self.focus = dict(members), focus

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
        """The one in focus."""
        return self[self.focus]

    def focused_on(self, name: str) -> "Databases":
        return self if name == self.focus else Databases(self, name)

    def map(self, change: Callable[[Database], Database]) -> "Databases":
        return Databases({name: change(database) for name, database in self.items()}, self.focus)
