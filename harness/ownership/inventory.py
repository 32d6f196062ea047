"""The fate of each table."""

import hashlib
import json
import re
import tomllib
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from harness.ownership.naming import object_of
from harness.ownership.registry import DATA
from harness.ownership.terms import RefusalError

FATES = ("column-drop", "mirror-deletion", "attribution", "report")

PLATFORM_PREFIXES = ("sys_", "cloud_", "ai_")
_ANCHOR = re.compile(r"(parent):(\w+)->(\w+)|(subject):(\w+)/(\w+)|(holder):(\w+)\.(\w+)")


@dataclass(frozen=True)
class Anchor:
    kind: str
    key: str  # the column that holds an id: this table's, or for a holder the other's
    table: str | None = None
    table_column: str | None = None  # for a subject, the column that names the table

    @property
    def own_columns(self) -> tuple[str, ...]:
        return () if self.kind == "holder" else tuple(filter(None, (self.table_column, self.key)))


@dataclass(frozen=True)
class LeavingRows:
    id: str
    where: str | None = None
    move_to: str | None = None  # otherwise the rows are deleted
    unanchored: bool = False  # what the anchors leave, behind a wall


@dataclass(frozen=True)
class Fate:
    fate: str
    anchors: tuple[Anchor, ...] = ()
    mirror: str | None = None
    departure: LeavingRows | None = None
    exempt: bool = False

    @property
    def leaves(self) -> str:
        """The condition for a row to leave the table. Such a row gets no owner."""
        where = self.mirror or (self.departure and self.departure.where)
        return f"(({where}) IS TRUE)" if where else "(1 = 0)"


@dataclass(frozen=True)
class Inventory:
    fates: Mapping[str, Fate]

    def fate_of(self, table: str, *, has_tenant: bool) -> Fate | None:
        name = object_of(table)
        if name in self.fates or not has_tenant:
            return self.fates.get(name)
        if name.startswith(PLATFORM_PREFIXES):
            detail = (
                f"The platform table {table} has the tenant column and no fate. Give it one with --fate-supplement."
            )
            raise RefusalError("uninventoried-platform-table", detail)
        return Fate("attribution")

    @cached_property
    def digest(self) -> str:
        listed = {name: asdict(fate) for name, fate in self.fates.items()}
        return hashlib.sha256(json.dumps(listed, sort_keys=True).encode()).hexdigest()


@cache
def load_inventory(supplement: Path | None = None) -> Inventory:
    data = tomllib.loads((DATA / "inventory.toml").read_text(encoding="utf-8"))
    fates: dict[str, Fate] = {}
    for kind, names in data["plain"].items():
        fates |= dict.fromkeys(names, Fate(kind))
    fates |= {name: _fate(**entry) for name, entry in data["tables"].items()}
    try:
        entries = json.loads(supplement.read_bytes()) if supplement else []
        if not isinstance(entries, list):
            raise TypeError("it must be a JSON array")
        for entry in entries:
            name, fate = _host_fate(entry)
            if name in fates:
                raise ValueError(f"{name} already has a fate")
            fates[name] = fate
    except (OSError, ValueError, TypeError, RecursionError) as error:
        raise RefusalError("fate-supplement-unusable", f"Cannot use {supplement}: {error}.") from None
    return Inventory(fates)


def _host_fate(entry: Any) -> tuple[str, Fate]:
    allowed = {"object", "fate", "anchors", "exempt"}
    if not (
        isinstance(entry, dict) and isinstance(entry.get("object"), str) and "fate" in entry and allowed >= set(entry)
    ):
        raise ValueError("each entry has `object` and `fate`, and may have `anchors` and `exempt`")
    if entry["fate"] == "mirror-deletion":
        raise ValueError("only platform tables hold mirrors")
    return entry["object"], _fate(**{key: value for key, value in entry.items() if key != "object"})


def _fate(fate: str, anchors: Any = (), departure: dict[str, Any] | None = None, **rest: Any) -> Fate:
    if fate not in FATES:
        raise ValueError(f"{fate!r} is no fate; valid: {', '.join(FATES)}")
    listed = anchors.split(";") if isinstance(anchors, str) else anchors
    return Fate(fate, tuple(map(_anchor, listed)), departure=LeavingRows(**departure) if departure else None, **rest)


def _anchor(text: str) -> Anchor:
    found = _ANCHOR.fullmatch(text)
    if not found:
        raise ValueError(f"write the anchor {text!r} as parent:KEY->TABLE, subject:OBJECT/ID or holder:TABLE.KEY")
    kind, first, second = filter(None, found.groups())
    if kind == "subject":
        return Anchor(kind, second, table_column=first)
    return Anchor(kind, first, second) if kind == "parent" else Anchor(kind, second, first)
