"""The library: what the command line does, and all that a check or a trial imports. See docs/library.md.

Nothing here prints, or changes anything in your process. Bad input raises `InputError`, and what keeps the work from
running raises another `HarnessError`.
"""

import logging
import os
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

from harness.checking.opening import opened_check
from harness.checking.options import OF_THE_TOOL
from harness.checks.evidence import Check, Evidence
from harness.checks.snapshot import Snapshot
from harness.codes import Codes
from harness.engines import ConstraintError, Database, DatabaseError, get_engine
from harness.engines.databases import Databases
from harness.engines.tap.observer import Observer
from harness.errors import HarnessError, InputError
from harness.extensions import Flag
from harness.generate.filling import Filled
from harness.report import files, saved
from harness.report.baseline import compare
from harness.report.merge import merge
from harness.results import Cell, CellResult, Census, Finding, Measurement, Section, SectionRow
from harness.run.attempt import Attempt
from harness.run.context import CellContext, Trial, TrialReport
from harness.run.filling import Filler, read_config
from harness.run.reading import census_of_all, differences_between
from harness.run.recording import origins
from harness.run.recording.populating import Populator
from harness.run.recording.recorder import Recorder
from harness.run.runner import Run, pool_for
from harness.run.server_pool import ServerPool
from harness.run.sources import opened
from harness.stores.folder import Target
from harness.stores.manifest import Manifest
from harness.trials.released import with_sections
from harness.validation import Model as Options

__all__ = [
    "Attempt",
    "Cell",
    "CellContext",
    "CellResult",
    "Census",
    "Check",
    "Codes",
    "ConstraintError",
    "Database",
    "DatabaseError",
    "Databases",
    "Evidence",
    "Filled",
    "FilledStore",
    "Finding",
    "Flag",
    "HarnessError",
    "InputError",
    "Measurement",
    "Observer",
    "Options",
    "Recording",
    "Run",
    "Section",
    "SectionRow",
    "ServerPool",
    "Snapshot",
    "Trial",
    "TrialReport",
    "check",
    "diff",
    "fill",
    "measure",
    "record",
    "report",
    "run",
]

PathLike = str | os.PathLike[str]


def run(
    *,
    config: PathLike | None = None,
    suite: str | None = None,
    upgrade: str | None = None,
    fresh: str | None = None,
    boot: str | None = None,
    old: str | None = None,
    downgrade: str | None = None,
    recover: str | None = None,
    stores: Sequence[PathLike] = (),
    postures: Sequence[str] = (),
    engines: Sequence[str] = (),
    subject_version: str | None = None,
    reads_database_url: bool = False,
    timeout: float | None = None,
    tenant_column: str | None = None,
    strict: bool = False,
    hide_values: bool = False,
    jobs: int | None = None,
    shard: str | None = None,
    keep: bool = False,
    out: PathLike | None = None,
    servers: str | None = None,
    server_versions: Sequence[str] = (),
    superuser: bool = False,
    folder: PathLike | None = None,
    pool: ServerPool | None = None,
    **trial_options: Any,
) -> Measurement:
    """Upgrade every store and judge the result. The keywords mirror the flags, those of checks and trials included.

    Paths start from `folder`, by default the working one. Reports are written only if `out` is given.
    """
    options = {name: value for name, value in locals().items() if name not in ("folder", "pool", "trial_options")}
    start = None if folder is None else Path(folder).absolute()
    with Run(options | trial_options, folder=start, pool=pool) as running:
        return _finished(running)


def check(
    *,
    base: str | None = None,
    tool: str | None = None,
    downgrade: str | bool | None = None,
    folder: PathLike | None = None,
    pool: ServerPool | None = None,
    **run_options: Any,
) -> Measurement:
    """Judge the work tree against a commit, whose migrations build the old store. It takes the keywords of `run` too.

    `downgrade=True` tries the tool's own command. Reports are written only if `out` is given.
    """
    options = run_options | {"base": base, "tool": tool, "downgrade": OF_THE_TOOL if downgrade is True else downgrade}
    with opened_check(options, Path(folder or "."), logging.getLogger(__name__).info, pool) as running:
        return _finished(running)


def _finished(running: Run) -> Measurement:
    with closing(running.results()) as results:
        try:
            for _ in results:
                continue
        finally:  # however it ends, the cells that finished are reported
            measurement = running.journal.finish()
    return measurement


def measure(
    source: PathLike,
    *,
    engine: str | None = None,
    tenant_column: str = "organization_id",
    servers: str | None = None,
    server_versions: Sequence[str] = (),
    superuser: bool = False,
    pool: ServerPool | None = None,
) -> Census:
    """Count a database URL, a store folder, a dump or a SQLite file. It is only read."""
    pool = pool_for(pool, {"servers": servers, "server_versions": server_versions})
    with opened([os.fspath(source)], engine, pool, superuser) as (databases,):
        return census_of_all(databases, tenant_column)


def diff(
    first: PathLike,
    second: PathLike,
    *,
    engine: str | None = None,
    servers: str | None = None,
    server_versions: Sequence[str] = (),
    superuser: bool = False,
    pool: ServerPool | None = None,
) -> list[Finding]:
    """Compare two schemas by meaning, with the first in the place of an upgraded store. They are only read."""
    pool = pool_for(pool, {"servers": servers, "server_versions": server_versions})
    with opened([os.fspath(first), os.fspath(second)], engine, pool, superuser) as (one, other):
        return list(differences_between(one, other))


@dataclass(frozen=True)
class Recording:
    manifest: Manifest
    written: dict[str, Path]  # the new dumps, by their keys in the manifest
    warnings: list[str]


def record(
    source: PathLike | None = None,
    *,
    out: PathLike,
    populate: Sequence[str] = (),
    databases: Sequence[str] = (),
    engines: Sequence[str] = (),
    release: str = "",
    masks: Sequence[str] = (),
    force: bool = False,
    made: str | None = None,
    as_: Literal["recorded", "reconstructed", "ported", "given"] | None = None,
    timeout: float | None = None,
    reads_database_url: bool = False,
    servers: str | None = None,
    server_versions: Sequence[str] = (),
    superuser: bool = False,
    pool: ServerPool | None = None,
) -> Recording:
    """Write a store folder from a source, or from what `populate` makes of it or of an empty database, and check it."""
    engines, others = list(dict.fromkeys(engines)), origins.named_databases(databases)
    if populate:
        if any(others.values()):
            raise InputError("With --populate, give --database NAME alone: the command writes that database.")
        populator = Populator.of(populate, others, superuser, timeout, reads_database_url)
        found = populator.from_store(os.fspath(source), engines) if source else populator.from_nothing(engines)
    elif source:
        found = origins.of_source(os.fspath(source), engines, superuser, others)
    else:
        raise InputError("Give SOURCE, --populate CMD or both.")
    found = [replace(origin, made=made or origin.made, source=as_ or origin.source) for origin in found]
    warnings: list[str] = []
    pool = pool_for(pool, {"servers": servers, "server_versions": server_versions})
    manifest = Recorder(pool, warnings.append, masks, superuser).record(found, Target(Path(out), release, force))
    written = {origin.dump_kind: Path(out, get_engine(origin.engine).dump_name) for origin in found}
    return Recording(manifest, written, list(dict.fromkeys(warnings)))


@dataclass(frozen=True)
class FilledStore(Recording):
    filled: dict[str, Filled]  # by the same keys as `written`


def fill(
    source: PathLike,
    *,
    out: PathLike,
    seed: int = 0,
    engines: Sequence[str] = (),
    tenant_column: str | None = None,
    config: PathLike | None = None,
    force: bool = False,
    servers: str | None = None,
    server_versions: Sequence[str] = (),
    superuser: bool = False,
    pool: ServerPool | None = None,
) -> FilledStore:
    """Write a store folder from a source, with generated rows in every table but the ledgers, and check it."""
    settings = read_config(None if config is None else Path(config))
    warnings: list[str] = []
    pool = pool_for(pool, {"servers": servers, "server_versions": server_versions})
    filler = Filler(pool, warnings.append, settings, tenant_column, seed, superuser)
    manifest = filler.write(os.fspath(source), list(dict.fromkeys(engines)), Target(Path(out), force=force))
    return FilledStore(manifest, filler.written, list(dict.fromkeys(warnings)), filler.filled)


def report(
    *runs: PathLike, baseline: PathLike | None = None, brief: bool = False, out: PathLike | None = None
) -> Measurement:
    """Read saved runs as one, and compare it with a baseline. Each is a measurement.json, or its folder."""

    def read(paths: Sequence[PathLike]) -> Measurement:
        return merge([with_sections(saved.read(Path(path))) for path in paths])

    measurement = read(runs or ["reports/latest"])
    if baseline:
        measurement = compare(measurement, read([baseline]))
    if brief:
        measurement = saved.brief(measurement)
    if out:
        files.write(measurement, Path(out))
    return measurement
