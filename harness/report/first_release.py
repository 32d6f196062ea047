"""A report of release 0.1.0 has no `object`, `rows` or `fingerprint`, so its findings are known by their messages."""

import re
from collections.abc import Hashable

from harness.results import Finding

_CODES_BY_FAMILY = {
    "upgrade": """
        failed timed-out boot-refused boot-served no-change refusal-changed fresh-failed fresh-empty plan-failed
        posture-ignored""",
    "drift": """
        table-missing table-extra table-changed column-missing column-extra column-changed index-missing index-extra
        index-changed foreign-key-missing foreign-key-extra foreign-key-changed check-missing check-extra
        check-changed view-missing view-extra view-changed trigger-missing trigger-extra trigger-changed
        routine-missing routine-extra routine-changed enum-missing enum-extra enum-changed sequence-missing
        sequence-extra sequence-changed policy-missing policy-extra policy-changed object-missing object-extra
        object-changed column-type column-nullability column-default column-collation column-generated
        column-identity column-order name not-compared type-name""",
    "schema": """
        index-lost predicate-lost trigger-lost check-lost default-lost foreign-key-lost not-null-lost view-lost
        policy-lost not-compared""",
    "rows": """
        lost changed column-dropped table-dropped not-deleted move-differs assertion-failed query-failed added
        filled""",
    "tenant": """
        null-rows nullable blank-owner owner-changed parent-differs absent""",
    "sequence": """
        behind lowered""",
    "integrity": """
        foreign-key invalid-index null broken-view damaged""",
    "rerun": """
        failed schema-changed rows-changed""",
    "crash": """
        retry-failed no-points unsteady schema-differs rows-differ damaged boot-differs ledger-differs not-reached
        timed""",
    "race": """
        failed unsteady schema-differs rows-differ damaged boot-differs ledger-differs loser-failed timed""",
    "coverage": """
        untested none""",
    "suite": """
        stale-acceptance""",
}
CODES = tuple(f"{family}.{name}" for family, names in _CODES_BY_FAMILY.items() for name in names.split())

_KEY = re.compile(r"(?:: |; |, )(\w+=(?:'[^']*'|[^,; ]+))")
_NUMBER = re.compile(r"\b\d+(?:,\d{3})*\b")
_ROWS = re.compile(r"\b(\d{1,18}(?:,\d{3}){0,6}) rows?\b")
_PLURAL = re.compile(r"# (\w+?)s\b")
_END_OF_START = re.compile(r"\n|: |\. (Its|The database) ")


def identity(found: Finding) -> Hashable:
    """A message's start names the column or index. Its numbers, and the values that follow, vary between runs."""
    about = _PLURAL.sub(r"# \1", _NUMBER.sub("#", _start(found)))
    if found.code.startswith(("drift.", "schema.")):  # it quotes no row, and another type is another finding
        about = found.message
    return found.code, found.table, about


def rows_in(found: Finding) -> int:
    return sum(int(count.replace(",", "")) for count in _ROWS.findall(_start(found)))


def has_other_rows(now: Finding, then: Finding) -> bool:
    """Only where the earlier message named all its rows."""
    earlier = set(_KEY.findall(then.message))
    if (
        not earlier
        or then.message.endswith("...")
        or "***" in now.message
        or not now.code.startswith(("rows.", "tenant."))
    ):
        return False
    return not earlier.issuperset(_KEY.findall(now.message))


def _start(found: Finding) -> str:
    return _END_OF_START.split(found.message, maxsplit=1)[0]
