"""The lines of a suite file that would accept a run's findings."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence

from harness.report.layout import WIDTH, width
from harness.results import AXES, Cell, CellResult

_UNWAIVABLE = ("run.", "upgrade.failed", "upgrade.timed-out", "upgrade.fresh-")


def to_paste(cells: Sequence[CellResult]) -> Iterator[str]:
    where: dict[tuple[str, str | None], list[CellResult]] = defaultdict(list)
    for cell in cells:
        for found in cell.findings:
            if found.fails and cell.verdict == "fail" and not found.code.startswith(_UNWAIVABLE):
                where[found.code, found.table].append(cell)
    tables: dict[tuple[str, str, bool], list[str]] = defaultdict(list)
    for (code, name), failing in where.items():
        tables[code, _scope(failing, cells), name is None].append(name or "")
    for (code, scope, nameless), names in tables.items():
        table = "" if nameless else _assignment("table", names)
        yield "\n".join(filter(None, ["[[accept]]", _assignment("code", [code]), table, scope, 'reason = "TODO"']))


def _scope(failing: Sequence[Cell], cells: Sequence[Cell]) -> str:
    axes = {}
    for axis in AXES:
        some, every = (list(dict.fromkeys(getattr(cell, axis) for cell in group)) for group in (failing, cells))
        if len(some) < len(every):
            axes[axis] = some
    line = f"cells = {{ {', '.join(f'{axis} = {_toml(names)}' for axis, names in axes.items())} }}"
    if axes and width(line) <= WIDTH:
        return line
    return "\n".join(_assignment(f"cells.{axis}", names) for axis, names in axes.items())


def _assignment(key: str, names: Sequence[str]) -> str:
    line = f"{key} = {_toml(names)}"
    return line if width(line) <= WIDTH else "\n".join([f"{key} = [", *(f"  {_toml([name])}," for name in names), "]"])


def _toml(names: Sequence[str]) -> str:
    text = json.dumps(names[0] if len(names) == 1 else names, ensure_ascii=False)
    return "".join(f"\\u{ord(char):04x}" if "\x7f" <= char <= "\x9f" else char for char in text)
