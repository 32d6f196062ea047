"""A store folder's `manifest.json`."""

from pathlib import Path
from typing import Literal

from pydantic import ConfigDict, NonNegativeInt, field_validator

from harness.engines import DUMP_KINDS
from harness.validation import Model, read_json, validate
from harness.wording import nearest

NAME = "manifest.json"

DumpSource = Literal["recorded", "reconstructed", "ported", "given"]


class DumpEntry(Model):
    source: DumpSource = "given"
    engine_version: str | None = None
    character_set: str | None = None
    collation: str | None = None
    sha256: str | None = None
    tables: dict[str, NonNegativeInt] | None = None
    masked: list[str] = []


class Manifest(Model):
    format: Literal[1]
    release: str = ""
    made: str = ""
    born: bool = False
    base: str | None = None
    dumps: dict[str, DumpEntry] = {}

    @field_validator("dumps")
    @classmethod
    def _engines_exist(cls, dumps: dict[str, DumpEntry]) -> dict[str, DumpEntry]:
        for engine in dumps:
            if engine not in DUMP_KINDS:
                raise ValueError(f"unknown engine {engine!r}. {nearest(engine, DUMP_KINDS)}")
        return dumps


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
    return Manifest(format=1, release=theirs.ref, made=made, dumps={"sqlite": dump})
