"""Where the scratch databases of one run live."""

from __future__ import annotations

import re
import secrets
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from harness.engines.address import Address
from harness.engines.database import Database
from harness.engines.script import Script
from harness.engines.settings import Settings
from harness.engines.tap.watcher import Tapped, Watcher

SCRATCH_NAME = re.compile(r"harness_(?P<run>[0-9a-f]{12})_[0-9a-f]{8}(?P<kept>_kept)?")


def is_scratch_name(name: str) -> bool:
    return SCRATCH_NAME.fullmatch(Path(name).name.removesuffix(".db")) is not None


@dataclass(frozen=True)
class Charset:
    name: str | None = None
    collation: str | None = None


class Host(ABC):
    """Where one engine's scratch databases live. It hands out addresses with full rights."""

    def __init__(self, run_id: str) -> None:
        self.run_id = run_id
        self.listing: Path | None = None  # a file that gets the name of each new database, from any process
        self.is_ours = False  # the harness started its server, which serves nothing else

    @abstractmethod
    def create(self, charset: Charset, *, keep: bool = False) -> Database: ...

    @abstractmethod
    def clone(self, source: Database, *, keep: bool = False) -> Database: ...

    @abstractmethod
    def drop(self, database: Address) -> None: ...

    @abstractmethod
    def version(self) -> str: ...

    def restore(self, database: Database, script: Script, settings: Settings) -> None:
        """Run a dump in this scratch database. Whatever the settings, it gets no rights on a user's database."""
        database.engine.restore(database, script)

    def are_identical(self, one: Database, other: Database) -> bool:
        """True only where that is certain, and quicker to see than by reading the catalogs and rows."""
        return False

    def tables_written(self, login: Database) -> set[str] | None:
        """Since this clone was made. None unless the server shows that only rows of these tables have changed."""
        return None

    @contextmanager
    def claimed(self, *, disposable: bool) -> Iterator[None]:
        """For as long as the run lasts."""
        yield

    @contextmanager
    def lent(self, database: Database) -> Iterator[Database]:
        """Where a subject finds the database, for as long as it needs it."""
        yield database

    def prepare(self, settings: Settings, probe: Database) -> None:
        """Make `login` work for these settings. Called once a run, with a scratch database to try it on."""
        return

    def login(self, database: Database, settings: Settings) -> Database:
        """The address that a subject gets."""
        return database

    def client_defaults(self) -> dict[str, str]:
        """Variables that a subject's driver needs in order to connect. The suite may set them otherwise."""
        return {}

    def environment(self, settings: Settings, witness: Path) -> dict[str, str]:
        """Variables that apply what a login cannot. Whatever obeys them creates `witness`."""
        return {}

    @contextmanager
    def tapped(self, login: Database, watcher: Watcher, folder: Path) -> Iterator[Tapped]:
        """Report to `watcher` what a subject does at `login`, where that can be seen."""
        yield Tapped(login)

    def new_name(self, keep: bool) -> str:
        name = f"harness_{self.run_id}_{secrets.token_hex(4)}{'_kept' if keep else ''}"
        if self.listing:
            with self.listing.open("a") as file:
                print(name, file=file)
        return name
