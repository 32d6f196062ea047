"""The lines of a suite file that would declare or accept a run's failing findings."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from harness.engines.databases import MAIN
from harness.report.layout import WIDTH, width
from harness.results import AXES, Cell, CellResult, Finding
from harness.toml_text import assignment, table_of, value_of

_UNWAIVABLE = ("run.", "upgrade.failed", "upgrade.timed-out", "upgrade.fresh-")
_NARROWEST_FIRST = ("[[rename]]", "[[drop]]", "[[delete]]", "[[rewrite]]")


def to_paste(cells: Sequence[CellResult]) -> Iterator[str]:
    """Declarations come first. An acceptance is for what no declaration can say."""
    declared: dict[str, list[CellResult]] = defaultdict(list)
    accepted: dict[tuple[str, str | None, str | None, str | None], list[CellResult]] = defaultdict(list)
    for cell in cells:
        for found in filter(_can_be_waived, cell.findings if cell.verdict == "fail" else ()):
            if found.suggestion:
                declared[found.suggestion].append(cell)
            else:
                database = None if found.database == MAIN else found.database
                accepted[found.code, database, found.table, found.object].append(cell)
    for text in sorted(declared, key=_rank):
        yield "\n".join(filter(None, [text, _scope(declared[text], cells)]))
    tables: dict[tuple[str, str | None, str | None, str, bool], list[str]] = defaultdict(list)
    for (code, database, table, object), failing in accepted.items():
        tables[code, database, object, _scope(failing, cells), table is None].append(table or "")
    for (code, database, object, scope, has_no_table), names in tables.items():
        entry = table_of("accept", code=code, database=database, table=None if has_no_table else names, object=object)
        yield "\n".join(filter(None, [entry, scope, 'reason = "TODO"']))


def _can_be_waived(found: Finding) -> bool:
    """Generated rows that stop the upgrade are better ruled out, where a rule can say which they are."""
    if found.code.startswith(_UNWAIVABLE):
        return found.fails and found.generated and not found.rule
    return found.fails


def _rank(text: str) -> int:
    header = text.partition("\n")[0]
    return _NARROWEST_FIRST.index(header) if header in _NARROWEST_FIRST else len(_NARROWEST_FIRST)


def _scope(failing: Sequence[Cell], cells: Sequence[Cell]) -> str:
    axes = {}
    for axis in AXES:
        some = list(dict.fromkeys(getattr(cell, axis) for cell in failing))
        if len(some) < len({getattr(cell, axis) for cell in cells}):
            axes[axis] = some
    line = f"cells = {{ {', '.join(f'{axis} = {value_of(names)}' for axis, names in axes.items())} }}"
    if axes and width(line) <= WIDTH:
        return line
    return "\n".join(assignment(f"cells.{axis}", names) for axis, names in axes.items())
