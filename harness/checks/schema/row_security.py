"""Row security that lets no row through. PostgreSQL shows a row only if some permissive policy does."""

from collections import defaultdict
from collections.abc import Iterator

from harness.checks.schema.upgrade import SchemaUpgrade
from harness.codes import Codes
from harness.results import Finding
from harness.schema import Catalog, Definition

_READING = ("r", "*")  # the commands of a policy for SELECT, and of one for all


def newly_hidden(upgrade: SchemaUpgrade, codes: Codes) -> Iterator[Finding]:
    before = _tables_with_no_visible_row(upgrade.old)
    reported = {each.table for each in upgrade.differences if each.what in ("policy-missing", "policy-changed")}
    for name, is_forced in _tables_with_no_visible_row(upgrade.new).items():
        if name in reported or before.get(name) in (True, is_forced):
            continue
        if is_forced:
            message = "row security is forced and no policy lets a row be read, so not even the owner sees any"
            yield codes.finding("rows-hidden", name, message)
        elif upgrade.old.table(name):  # a new table may well be for its owner alone
            message = "row security is on and no policy lets a row be read, so only the owner sees any"
            yield codes.finding("rows-hidden", name, message)


def _tables_with_no_visible_row(catalog: Catalog) -> dict[str, bool]:
    """Each with whether that holds for its owner too. A partition's rows are read through its parent."""
    policies = defaultdict(list)
    for policy in catalog.of_kind("policy"):
        if policy.attributes["for"] in _READING and "using" in policy.attributes:
            policies[policy.table].append(policy)
    found = {}
    for table in catalog.stored_tables:
        if "row security" in table.options and not _may_show_a_row(policies[table.name]):
            found[table.name] = "forced row security" in table.options
    return found


def _may_show_a_row(policies: list[Definition]) -> bool:
    may_show = False
    for policy in policies:
        is_false = str(policy.attributes["using"]) == "false"
        if "restrictive" not in policy.attributes:
            may_show = may_show or not is_false
        elif is_false and "to" not in policy.attributes:
            return False
    return may_show
