"""A store folder's `manifest.json`."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, ConfigDict, NonNegativeInt

from harness.engines import DUMP_KINDS
from harness.engines.databases import MAIN, checked_name
from harness.validation import Model, read_json, validate
from harness.wording import nearest

NAME = "manifest.json"
PACKED = ("", ".gz", ".bz2", ".xz")

_TELEMETRY = "telemetry"  # ObjectStack's second database, which its manifests do not mention

DumpSource = Literal["recorded", "reconstructed", "ported", "given"]


class DumpEntry(Model):
    source: DumpSource = "given"
    engine_version: str | None = None
    character_set: str | None = None
    collation: str | None = None
    sha256: str | None = None
    tables: dict[str, NonNegativeInt] | None = None
    masked: list[str] = []


def _of_known_engines(dumps: dict[str, DumpEntry]) -> dict[str, DumpEntry]:
    for engine in dumps:
        if engine not in DUMP_KINDS:
            raise ValueError(f"unknown engine {engine!r}. {nearest(engine, DUMP_KINDS)}")
    return dumps


def _of_another_database(name: str) -> str:
    if name == MAIN:
        raise ValueError(f"the dumps of the database {MAIN} are listed under `dumps`")
    return checked_name(name)


Entries = Annotated[dict[str, DumpEntry], AfterValidator(_of_known_engines)]


class Manifest(Model):
    format: Literal[1]
    release: str = ""
    made: str = ""
    born: bool = False
    base: str | None = None
    dumps: Entries = {}
    databases: dict[Annotated[str, AfterValidator(_of_another_database)], Entries] = {}

    @property
    def entries(self) -> dict[str, Entries]:
        """Of every database."""
        return {MAIN: self.dumps, **self.databases}


class _ObjectStackManifest(Model):
    model_config = ConfigDict(extra="ignore")

    ref: str
    sha: str = ""
    tables: dict[str, NonNegativeInt]


def read_manifest(folder: Path) -> Manifest:
    path = folder / NAME
    data = read_json(path)
    if "format" in data or "ref" not in data:
        return validate(Manifest, data, path)
    theirs = validate(_ObjectStackManifest, data, path)
    made = f"Recorded by ObjectStack from {theirs.ref} {theirs.sha}".strip() + "."
    dump = DumpEntry(source="recorded", tables=theirs.tables)
    others = {}
    if any((folder / f"{_TELEMETRY}.sql{suffix}").is_file() for suffix in PACKED):
        others[_TELEMETRY] = {"sqlite": DumpEntry(source="recorded")}
    return Manifest(format=1, release=theirs.ref, made=made, dumps={"sqlite": dump}, databases=others)
