"""Guess which new rows stopped a downgrade. A good guess saves runs, and a bad one changes no finding."""

from collections.abc import Sequence

from harness.run.attempt import Attempt
from harness.schema.diff import Difference
from harness.schema.references import mentions
from harness.trials.downgrade.findings import blame, error_text
from harness.trials.downgrade.probes import Probe


def split(probes: Sequence[Probe], failed: Attempt, differences: Sequence[Difference]) -> list[Sequence[Probe]]:
    """Those that best fit the error and the rest, or else two halves."""
    said = error_text(failed)
    table, object = blame(failed, differences)

    def signs_against(probe: Probe) -> int:
        # A downgrade's own message may say "registered models" for registered_models.
        is_table_named = mentions(said, probe.table) or mentions(said, probe.table.replace("_", " "))
        is_object_named = any(mentions(said, name) for name in (probe.about, *probe.columns) if name)
        is_table_blamed = probe.table == table
        is_object_blamed = is_table_blamed and probe.about == object
        return sum([is_table_named, is_object_named, is_table_blamed, is_object_blamed])

    signs = {probe: signs_against(probe) for probe in probes}
    most = max(signs.values())
    rest = [probe for probe in probes if signs[probe] < most]
    if rest:
        return [[probe for probe in probes if signs[probe] == most], rest]
    middle = len(probes) // 2
    return [probes[:middle], probes[middle:]]
