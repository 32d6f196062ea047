"""Write the table under reports/ from the run in reports/latest, or check that they agree on the cells that ran."""

import difflib
import json
import sys
from dataclasses import replace
from pathlib import Path

from harness.errors import HarnessError
from harness.report import files, saved, summary
from harness.results import Measurement

REPORTS = Path("reports")


def main(action: str) -> str | None:
    """Returns what is wrong."""
    latest = saved.brief(saved.read(REPORTS / "latest"))
    if latest.exit_status or latest.shard or (latest.left_out and action == "write"):
        return f"reports/latest is not a whole, passing run ({summary.totals(latest)}). Run `make report` first."
    if action == "write":
        for suffix in ("json", "md"):
            (REPORTS / f"measurement.{suffix}").write_text(files.render(latest, suffix), encoding="utf-8")
        return None
    committed = saved.read(REPORTS)
    left_out = {cell.id for cell in latest.left_out}
    same_cells = replace(committed, cells=tuple(cell for cell in committed.cells if cell.id not in left_out))
    differences = list(
        difflib.unified_diff(_lines(same_cells), _lines(latest), "committed", "latest", lineterm="", n=1)
    )
    if (REPORTS / "measurement.md").read_text(encoding="utf-8") != files.render(committed, "md"):
        differences.append("measurement.md is not what measurement.json gives.")
    if differences:
        return "\n".join([*differences[:60], "The table under reports/ is out of date. `make report` rewrites it."])
    print(f"The table under reports/ is current: {summary.totals(latest)}.")
    return None


def _lines(measurement: Measurement) -> list[str]:
    """One fact a line. The engines' versions and the withheld variables are left out: they are the machine's."""
    lines = json.dumps(
        replace(measurement, cells=(), named_engines=(), withheld=(), left_out=()), default=vars, indent=1
    ).splitlines()
    for cell in measurement.cells:
        facts = vars(replace(cell, engine_version=None, findings=()))
        lines += [f"{cell.id} {key}: {value}" for key, value in facts.items()]
        lines += sorted(f"{cell.id} {found}" for found in cell.findings)
    return lines


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1]))
    except HarnessError as error:
        sys.exit(str(error))
