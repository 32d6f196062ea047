"""The one table of a run's options. It feeds the command line, the pytest plugin and the library.

pytest imports this in every project, so it imports next to nothing.
"""

import shlex
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

PROVIDERS = ("auto", "url", "container", "local", "conda")


class Option(NamedTuple):
    keyword: str  # in the library
    flag: str  # without its dashes
    help: str
    metavar: str | None = None  # None for a switch, which takes no value
    type: Any = str
    repeats: bool = False
    suite_key: str | None = None  # the key that it overrides, with a dot between a table and its key
    variable: str | None = None  # in the environment, which gives its default


SERVER_OPTIONS = (
    Option(
        "servers",
        "servers",
        f"Where servers come from: {', '.join(PROVIDERS)}. By default, the first that serves.",
        "PROVIDER",
        variable="HARNESS_SERVERS",
    ),
    Option("server_versions", "server-version", "Such as postgres=16.", "ENGINE=V", repeats=True),
    Option(
        "superuser",
        "superuser",
        "Give the subject full rights, and let a dump create any extension.",
        suite_key="superuser",
    ),
)
RUN_OPTIONS = (
    Option("config", "config", "The suite file. Default: upgrade-harness.toml.", "FILE", Path),
    Option("suite", "suite", "An installed suite, such as ownership.", "NAME"),
    Option("upgrade", "upgrade", "Upgrades the database at {url}.", "CMD", suite_key="subject.upgrade"),
    Option("fresh", "fresh", "Installs the new release on an empty database.", "CMD", suite_key="subject.fresh"),
    Option("boot", "boot", "Exits 0 if the new release accepts the database.", "CMD", suite_key="subject.boot"),
    Option("old", "old", "The old release's tests, to run on the upgraded store.", "CMD", suite_key="subject.old"),
    Option(
        "downgrade", "downgrade", "Takes the database back to the old release.", "CMD", suite_key="subject.downgrade"
    ),
    Option("recover", "recover", "Runs between a kill and its retry.", "CMD", suite_key="subject.recover"),
    Option("stores", "store", "A store of the suite, or any other.", "NAME|PATH", repeats=True),
    Option("postures", "posture", "A posture of the suite.", "P", repeats=True),
    Option("engines", "engine", "sqlite, postgres, mysql@8.0, mariadb and so on.", "E", repeats=True),
    Option(
        "subject_version",
        "subject-version",
        "What the reports call the release under test.",
        "TEXT",
        suite_key="subject.version",
    ),
    Option(
        "reads_database_url",
        "reads-database-url",
        "The commands find the database in DATABASE_URL.",
        suite_key="subject.reads_database_url",
    ),
    Option("timeout", "timeout", "For each step.", "SECONDS", float, suite_key="subject.timeout"),
    Option(
        "tenant_column",
        "tenant-column",
        "Check that every row has the right owner in this column.",
        "COL",
        suite_key="tenant.column",
    ),
    Option("strict", "strict", "Fail on warnings too, other than cosmetic ones.", suite_key="strict"),
    Option("hide_values", "hide-values", "Leave row values out of findings.", suite_key="hide_values"),
    Option("jobs", "jobs", "Cells at once. Default: one a core, at most 4.", "N", int, suite_key="jobs"),
    Option("shard", "shard", "Run one of N shares of the cells. `report` merges them.", "I/N"),
    Option("keep", "keep", "Leave the upgraded databases, and say how to open them."),
    Option("out", "out", "Where reports go. Default: reports/latest.", "DIR", Path),
    *SERVER_OPTIONS,
)


def given(keywords: Mapping[str, Any]) -> dict[str, Any]:
    """Without those that were left at their defaults."""
    return {name: value for name, value in keywords.items() if value is not False and value not in (None, (), [])}


def as_flags(options: Iterable[Option], keywords: Mapping[str, Any], prefix: str = "--") -> str:
    """The flags that give these keywords, quoted for a shell."""
    words, keywords = [], given(keywords)
    for option in options:
        if option.keyword not in keywords:
            continue
        flag, value = prefix + option.flag, keywords[option.keyword]
        if option.metavar is None:
            words.append(flag)
            continue
        for text in map(str, value if option.repeats else [value]):
            # pytest would take a value that stands alone for a path to collect.
            is_joined = prefix != "--" or text.startswith("-")
            words += [f"{flag}={text}"] if is_joined else [flag, text]
    return shlex.join(words)
