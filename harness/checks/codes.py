"""Every finding's stable code, and its severity."""

from harness.results import Finding, Severity
from harness.schema.diff import COSMETIC
from harness.wording import counted

_COLUMN_ASPECTS = ("type", "nullability", "default", "collation", "generated", "identity")
_OBJECTS = ("table", "column", "index", "foreign-key", "check", "view", "trigger", "routine", "enum", "sequence")
_ELSEWHERE = ("schema-differs", "rows-differ", "damaged", "boot-differs")


def _family(family: str, severity: Severity, *names: str) -> dict[str, Severity]:
    return {f"{family}.{name}": severity for name in names}


CODES = {
    **_family("upgrade", "error", "failed", "timed-out", "boot-refused", "boot-served", "no-change"),
    **_family("upgrade", "error", "refusal-changed", "fresh-failed", "fresh-empty", "plan-failed", "posture-ignored"),
    **_family(
        "drift",
        "error",
        *(f"{kind}-{change}" for kind in (*_OBJECTS, "policy", "object") for change in ("missing", "extra", "changed")),
        *(f"column-{aspect}" for aspect in _COLUMN_ASPECTS),
    ),
    **_family("drift", "warning", *sorted(COSMETIC)),
    **_family("schema", "warning", "index-lost", "predicate-lost", "trigger-lost", "check-lost", "default-lost"),
    **_family("schema", "warning", "foreign-key-lost", "not-null-lost", "view-lost", "policy-lost", "not-compared"),
    **_family("rows", "error", "lost", "changed", "column-dropped", "table-dropped", "not-deleted"),
    **_family("rows", "error", "move-differs", "assertion-failed", "query-failed"),
    **_family("rows", "note", "added", "filled"),
    **_family("tenant", "error", "null-rows", "nullable", "blank-owner", "owner-changed", "parent-differs", "absent"),
    **_family("sequence", "error", "behind", "lowered"),
    **_family("integrity", "error", "foreign-key", "invalid-index", "null", "broken-view", "damaged"),
    **_family("rerun", "error", "failed", "schema-changed", "rows-changed"),
    **_family("crash", "error", "retry-failed", "no-points", "unsteady", *_ELSEWHERE),
    **_family("crash", "warning", "ledger-differs", "not-reached", "timed"),
    **_family("race", "error", "failed", "unsteady", *_ELSEWHERE),
    **_family("race", "warning", "ledger-differs", "loser-failed", "timed"),
    **_family("coverage", "note", "untested"),
    **_family("coverage", "warning", "none"),
}


def finding(code: str, table: str | None, message: str, severity: Severity | None = None) -> Finding:
    return Finding(code, severity or CODES[code], table, message)


def rows(count: int) -> str:
    return counted(count, "row")
