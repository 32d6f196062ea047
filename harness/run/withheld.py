"""Keep from a subject every variable that could lead it to a real database."""

import io
import os
import re
import sys
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase
from itertools import chain
from pathlib import Path

from harness.validation import read_text

_BARRED_NAMES = ("PG*", "MYSQL_*", "MARIADB_*", "*DATABASE_URL", "HARNESS_*_URL")
_SERVERS = r"postgres(ql)?|postgis|pgsql|psql|pg|mysql(2|x|gis)?|mariadb|trilogy|libsql|prisma|ecto"
_ADDRESS = re.compile(
    "|".join(
        [
            rf"(?<![a-z0-9])({_SERVERS})([+:.-][\w+.-]+)?://",  # also behind jdbc:, r2dbc: and db:
            r"(?<![a-z0-9])(sqlite3?|spatialite|libsql)(\+\w+)?:(?=\S*[/\\]|\S*\.(db|sqlite))",
            r"(?<![a-z0-9])(jdbc|db|dbi):(pg|postgres(ql)?|mysql|mariadb|sqlite):",
            r"(?<![a-z0-9])(file:|data source=)[^\s;]*\.(db3?|sqlite3?)\b",
            r"(?<![a-z0-9])(https?|wss?)://\S*(\.turso\.io\b|authToken=)",
            r"\bdbname\s*=|\b(server|host)\s*=[^\n]*;\s*database\s*=",  # libpq's, PDO's and .NET's
            r"@(tcp|unix)\([^)]*\)/",  # Go's MySQL driver
        ]
    ),
    re.I,
)
_DATABASE_NAME = re.compile(r"DATABASE|DIRECT|SQLITE|LIBSQL|SQLD|TURSO|(^|_)(DB|DSN)(_|$)", re.I)
_BARE_SCHEME = re.compile(r"\s*(file|sqlite3?):", re.I)  # these name other things too, so the name must bear them out
_SAMPLES = (".example", ".sample", ".template", ".dist")
_NOT_SOURCE = ("node_modules", "site-packages", "vendor", "__pycache__")
_DEPTH = 2  # folders below the subject's, such as apps/api and prisma
_NOWHERE = "withheld-by-upgrade-harness"


@dataclass(frozen=True)
class Inheritance:
    """What a subject gets of our environment."""

    kept: Mapping[str, str]
    barred: frozenset[str]  # the names that are left out
    in_files: Mapping[str, str]  # the names that a .env file would set to a database, each with that URL's scheme

    @classmethod
    def of(cls, folders: Iterable[Path], listed: Iterable[str], virtualenv: Path | None = None) -> "Inheritance":
        """`listed` are patterns for the names that the suite lets through."""
        patterns = list(listed)

        def is_listed(name: str) -> bool:
            return any(fnmatchcase(name, pattern) for pattern in patterns)

        kept, barred, in_files = {}, set(), {}
        for name, value in os.environ.items():
            has_barred_name = any(fnmatchcase(name.upper(), pattern) for pattern in _BARRED_NAMES)
            if (has_barred_name or names_a_database(name, value)) and not is_listed(name):
                barred.add(name)
            else:
                kept[name] = value
        for name, value in chain.from_iterable(map(_in_dotenv_files, sorted(folders))):
            is_address = names_a_database(name, value) or name.upper().endswith("DATABASE_URL")
            if is_address and not is_listed(name) and not kept.get(name):
                in_files[name] = value.partition(":")[0]
        path = kept.get("PATH", os.defpath)
        if virtualenv:
            kept.pop("PYTHONHOME", None)
            kept.update(VIRTUAL_ENV=str(virtualenv), PATH=os.pathsep.join([str(virtualenv / "bin"), path]))
        else:  # the subject's commands may be beside ours, in an environment that nobody activated
            kept["PATH"] = os.pathsep.join([path, str(Path(sys.executable).parent)])
        return cls(kept, frozenset(barred), in_files)

    @property
    def withheld(self) -> list[str]:
        return sorted(name for name in {*self.barred, *self.in_files} if not name.startswith("HARNESS_"))

    def variables(self, addresses: Iterable[str] = ()) -> dict[str, str]:
        """A loader leaves a variable alone if it is set and not empty, so those of the files get our own address."""
        ours = {address.partition(":")[0]: address for address in reversed(list(addresses))}
        usual = next(reversed(ours.values()), _NOWHERE)
        return {**self.kept, **{name: ours.get(scheme, usual) for name, scheme in self.in_files.items()}}


def names_a_database(name: str, value: str) -> bool:
    if name.upper() == "PATH":
        return False
    return bool(_ADDRESS.search(value) or (_BARE_SCHEME.match(value) and _DATABASE_NAME.search(name)))


def _in_dotenv_files(folder: Path) -> Iterator[tuple[str, str]]:
    for path in _dotenv_files(folder):
        from dotenv.main import resolve_variables
        from dotenv.parser import parse_stream

        pairs = [(binding.key, binding.value) for binding in parse_stream(io.StringIO(read_text(path))) if binding.key]
        for name, value in resolve_variables(pairs, override=True).items():
            if value and "=" not in name and "\0" not in name:
                yield name, value


def _dotenv_files(folder: Path) -> Iterator[Path]:
    """Loaders look above the working folder, and some in the application's own."""
    folder = folder.absolute()
    yield from filter(os.path.isfile, (parent / ".env" for parent in folder.parents))
    for root, folders, names in os.walk(folder):
        if len(Path(root).relative_to(folder).parts) >= _DEPTH or "pyvenv.cfg" in names:
            folders.clear()
        folders[:] = [name for name in folders if not name.startswith(".") and name not in _NOT_SOURCE]
        for name in names:
            is_dotenv = name.startswith(".env.") or name.endswith(".env") or name == ".flaskenv"
            if is_dotenv and not name.endswith(_SAMPLES) and os.path.isfile(Path(root, name)):  # noqa: PTH113
                yield Path(root, name)
