"""The stable codes of findings. Each check and trial declares its own."""

import hashlib
from collections.abc import Iterable, Iterator, Mapping
from typing import Literal

from harness.results import Finding, Severity

Level = Severity | Literal["cosmetic"]


class Codes(Mapping[str, Severity]):
    """One family's codes, each with its usual severity."""

    def __init__(
        self,
        family: str,
        *,
        errors: Iterable[str] = (),
        warnings: Iterable[str] = (),
        cosmetic: Iterable[str] = (),
        advice: Iterable[str] = (),
        notes: Iterable[str] = (),
    ) -> None:
        """`warnings` fail a strict run. `cosmetic` ones are warnings that do not."""
        self.family, self._cosmetic = family, list(cosmetic)
        by_severity: dict[Severity, Iterable[str]] = {
            "error": errors,
            "warning": [*warnings, *self._cosmetic],
            "advice": advice,
            "note": notes,
        }
        self._severities = {f"{family}.{name}": level for level, names in by_severity.items() for name in names}

    def __getitem__(self, code: str) -> Severity:
        return self._severities[code]

    def __iter__(self) -> Iterator[str]:
        return iter(self._severities)

    def __len__(self) -> int:
        return len(self._severities)

    def finding(
        self,
        name: str,
        table: str | None,
        message: str,
        *,
        object: str | None = None,
        rows: int | None = None,
        cause: str | None = None,
        marks: tuple[str, ...] = (),
        severity: Level | None = None,
    ) -> Finding:
        """`name` is the code without its family. `cause` tells apart findings that share a code, table and object."""
        code = f"{self.family}.{name}"
        fingerprint = None
        if cause:
            fingerprint = hashlib.sha256(cause.encode(errors="surrogateescape")).hexdigest()[:12]
        if severity is None:
            severity = "cosmetic" if name in self._cosmetic else self[code]
        return Finding(
            code,
            "warning" if severity == "cosmetic" else severity,
            table,
            message,
            object=object,
            rows=rows,
            fingerprint=fingerprint,
            cosmetic=severity == "cosmetic",
            marks=marks,
        )


# Those of the upgrade itself, which come before any check.
UPGRADE = Codes(
    "upgrade",
    errors=[
        *("failed", "timed-out", "boot-refused", "boot-served", "no-change", "refusal-changed"),
        *("fresh-failed", "fresh-empty", "posture-ignored"),
    ],
)
# Those of the suite itself, which belong to no one cell.
SUITE = Codes("suite", errors=["stale-acceptance"], warnings=["idle-declaration", "release-unknown"])
