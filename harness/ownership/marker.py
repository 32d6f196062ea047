"""The `sys_migration` row that says whether a store has been through the ceremony, or never needed to."""

import json
from dataclasses import dataclass, field
from typing import Any

from harness.engines import DatabaseError
from harness.ownership.deployment import Deployment
from harness.ownership.terms import GENERATION, RefusalError, now

TABLE = "sys_migration"
ID = "adr-0131-organization-ownership"
WRITER = "upgrade-harness"

_ROW = f"id = '{ID}'"


@dataclass(frozen=True)
class Marker:
    verified: bool = False
    details: dict[str, Any] = field(default_factory=dict)

    @property
    def generation(self) -> float:
        numbers: list[float] = []
        for key in ("birth", "checkpoint"):
            record = self.details.get(key)
            if isinstance(record, dict) and type(record.get("shapeGeneration")) in (int, float):
                numbers.append(record["shapeGeneration"])
        return max(numbers, default=0)

    @property
    def certified(self) -> bool:
        return self.verified and self.generation >= GENERATION


def read(deployment: Deployment) -> Marker | None:
    if not deployment.has(TABLE):
        return None
    try:
        rows = deployment.session.rows(f"SELECT verified_at, blocking, details FROM {TABLE} WHERE {_ROW}")
        if not rows:
            return None
        verified_at, blocking, text = rows[0]
        details = json.loads(text or "{}")
    except (DatabaseError, ValueError, TypeError, RecursionError) as error:
        raise RefusalError("marker-unreadable", f"The ownership marker in {TABLE} cannot be read: {error}.") from None
    return Marker(bool(verified_at) and blocking == 0, details if isinstance(details, dict) else {})


def write(deployment: Deployment, details: dict[str, Any], **columns: object) -> None:
    """A column given as True is set to the present time."""
    moment = deployment.dialect.time(now())
    values = {name: moment if value is True else value for name, value in columns.items()}
    values |= {"last_run_at": moment, "updated_at": moment, "details": json.dumps({**details, "writer": WRITER})}
    if deployment.count(TABLE, _ROW):
        deployment.session.update(TABLE, values, _ROW)
    else:
        deployment.create(TABLE, id=ID, **values)


def write_birth(deployment: Deployment) -> None:
    birth = {"shapeGeneration": GENERATION, "platformVersion": "18.0.0", "createdAt": now()}
    write(deployment, {"birth": birth}, verified_at=True, blocking=0, advisory=0)
