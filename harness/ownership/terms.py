"""The names that the platform fixes, its postures, and how it says no."""

import os
from collections.abc import Mapping
from datetime import UTC, datetime

from harness.engines import HarnessError

TENANT = "organization_id"
SENTINEL = "__global__"  # stands for "no organization" in the old form of a unique
GENERATION = 1
CEREMONY = "ADR-0131 D10"
CEREMONY_COMMAND = "os migrate organization-ownership"
SEEDED = "managed_by IN ('package', 'platform', 'system')"


class RefusalError(HarnessError):
    """`reason` is a stable name for the cause."""

    exit_status = 1

    def __init__(self, reason: str, detail: str) -> None:
        super().__init__(detail)
        self.reason = reason


def posture_in(environment: Mapping[str, str] = os.environ) -> str:
    named = environment.get("OS_TENANCY_POSTURE", "").strip().lower()
    if not named:
        return "single" if environment.get("OS_MULTI_ORG_ENABLED", "false").lower() == "false" else "isolated"
    if named not in ("single", "group", "isolated", "multi"):
        raise RefusalError("bad-posture", f"OS_TENANCY_POSTURE is {named!r}. Set it to single, group or isolated.")
    return "isolated" if named == "multi" else named


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
