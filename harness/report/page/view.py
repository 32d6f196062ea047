"""A run, arranged as the page shows it."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from harness.report import summary
from harness.results import AXES, Cell, CellResult, Finding, Measurement, Span, TableCensus, Timeline
from harness.wording import counted

_MARKS = {"pass": "✓", "fail": "✕", "error": "!", "unavailable": "∅", "missing": "?"}
_WIDEST_GRID = 12
_MOST_OPEN = 3
_MOST_TICKS = 20


@dataclass(frozen=True)
class Bar:
    """One count before and after, with lengths in percent of the run's largest."""

    name: str
    before: int | None
    after: int | None
    largest: int

    @property
    def room(self) -> int:
        """Characters for its figures: the same in every row, so that the bars keep one scale."""
        return 2 * len(f"{self.largest:,}") + 4

    def length(self, count: int | None) -> float:
        if count is None or count <= 0:
            return 0
        return round(max(100 * count / self.largest, 2), 1)


@dataclass(frozen=True)
class Tile:
    """A cell in the grid. One that is missing has no result."""

    verdict: str
    result: CellResult | None = None
    anchor: str = ""

    @property
    def mark(self) -> str:
        return _MARKS[self.verdict]

    @property
    def remark(self) -> str:
        needing_attention = [found for found in self.findings if found.needs_attention]
        if errors := sum(found.fails for found in needing_attention):
            return counted(errors, "error") if self.verdict == "fail" else ""
        if warnings := sum(found.severity == "warning" for found in needing_attention):
            return counted(warnings, "warning")
        if self.is_refusal:
            return "refused"
        return "advice" if needing_attention else ""

    @property
    def is_refusal(self) -> bool:
        return self.result is not None and self.result.outcome == "refused"

    @property
    def needs_attention(self) -> bool:
        return self.verdict != "pass" or any(found.needs_attention for found in self.findings)

    @property
    def findings(self) -> tuple[Finding, ...]:
        return self.result.findings if self.result else ()


class Page:
    def __init__(self, run: Measurement) -> None:
        self._run = run
        self._tiles = {_key(cell): Tile("missing") for cell in run.missing}
        self._tiles |= {_key(cell): Tile(cell.verdict, cell, f"cell-{cell.id}") for cell in run.cells}
        cells = [*run.cells, *run.missing]
        self.stores, self.postures, self.engines = (
            list(dict.fromkeys(getattr(cell, axis) for cell in cells)) for axis in AXES
        )
        self.counts = {"tables": "Tables", "rows": "Rows"}
        if run.tenant_column:
            self.counts = {"nullable_tenant_columns": "Nullable columns", "null_rows": "NULL rows"}
        self._largest: dict[str, int] = {}
        for name, *pair in (each for cell in run.cells for each in self._pairs(cell)):
            self._largest[name] = max(self._largest.get(name, 1), *(count or 0 for count in pair))
        self._troubled = sum(cell.verdict in ("fail", "error") for cell in run.cells)

    def tile(self, store: str, posture: str, engine: str) -> Tile | None:
        return self._tiles.get((store, posture, engine))

    def tiles_of(self, store: str) -> list[Tile]:
        return [tile for key, tile in self._tiles.items() if key[0] == store and tile.result]

    @property
    def has_grid(self) -> bool:
        return len(self._tiles) > 1

    @property
    def grids(self) -> list[list[str]]:
        """The postures of each grid: as many side by side as fit."""
        step = max(_WIDEST_GRID // max(len(self.engines), 1), 1)
        return [self.postures[at : at + step] for at in range(0, len(self.postures), step)]

    @property
    def banner(self) -> tuple[Tile, str]:
        """It shows a pass only when the run's status is 0."""
        run, total = self._run, len(self._tiles)
        failing, passing = (sum(cell.verdict == verdict for cell in run.cells) for verdict in ("fail", "pass"))
        if run.comparison and run.comparison.worse:
            return Tile("fail"), "Worse than the baseline"
        if failing:
            of_all = f"{failing} of {total} cells {'fails' if failing == 1 else 'fail'}"
            return Tile("fail"), of_all if total > 1 else "The upgrade fails"
        if run.incomplete:
            return Tile("missing"), "The run is incomplete"
        if any(found.fails for found in run.findings):
            return Tile("fail"), "The suite has an error"
        if run.exit_status:
            return Tile("error"), "The run gives no verdict"
        if passing < total:
            verb = "passes" if passing == 1 else "pass"
            return Tile("pass"), f"{passing} of {total} cells {verb}; the rest did not run"
        return Tile("pass"), f"All {total} cells pass" if total > 1 else "The upgrade passes"

    def problems(self, severity: str) -> list[tuple[Finding, list[CellResult]]]:
        about_suite: list[tuple[Finding, list[CellResult]]] = [
            (found, []) for found in self._run.findings if found.severity == severity
        ]
        cells = [cell for cell in self._run.cells if cell.verdict != "unavailable"]
        return [*about_suite, *summary.open_findings(cells, severity).items()]

    def starts_open(self, cell: CellResult) -> bool:
        return len(self._run.cells) == 1 or (cell.verdict in ("fail", "error") and self._troubled <= _MOST_OPEN)

    def bars(self, cell: CellResult) -> list[Bar]:
        return [Bar(name, before, after, self._largest[name]) for name, before, after in self._pairs(cell)]

    def _pairs(self, cell: CellResult) -> Iterator[tuple[str, int | None, int | None]]:
        for count, name in self.counts.items():
            yield name, getattr(cell.before, count, None), getattr(cell.after, count, None)
        yield "Drift", cell.differences_before, cell.differences_after

    @staticmethod
    def findings(cell: CellResult) -> dict[str, list[Finding]]:
        """By where the page shows them. A difference in the schema that needs attention is in two places."""
        schema = [found for found in cell.findings if found.code.startswith(("drift.", "schema."))]
        others = [found for found in cell.findings if not found.code.startswith(("drift.", "schema."))]
        return {
            "open": [found for found in cell.findings if found.needs_attention],
            "schema": schema,
            "accepted": [found for found in others if found.accepted],
            "notes": [found for found in others if found.severity == "note" and not found.accepted],
        }

    @staticmethod
    def lanes(timeline: Timeline) -> dict[str, list[Span]]:
        """In the order in which they begin, but those with a failure first."""
        lanes: dict[str, list[Span]] = {span.lane: [] for span in timeline.spans if span.tone == "fail"}
        for span in timeline.spans:
            lanes.setdefault(span.lane, []).append(span)
        return lanes

    @staticmethod
    def ticks(timeline: Timeline) -> range:
        """The numbers of the moments that the axis has room for."""
        count = len(timeline.moments)
        return range(1, count + 1, max(math.ceil(count / _MOST_TICKS), 1))

    def tables(self, cell: CellResult) -> tuple[list[list[str]], list[str]]:
        """The rows of the tables whose counts moved or show NULLs, and a word on each of the rest."""
        before, after = (census.by_table if census else {} for census in (cell.before, cell.after))
        named = {found.table for found in cell.findings if found.severity != "note"}
        rows, quiet = [], []
        for name in sorted({*before, *after}):
            old, new = before.get(name), after.get(name) if cell.after else before.get(name)
            if old and old == new and old.tenant_column != "nullable" and not old.null_rows and name not in named:
                quiet.append(f"{name} ({old.rows:,})")
            else:
                pairs = zip(self._described(old), self._described(new), strict=True)
                rows.append([name, *(was if was == now else f"{was} → {now}" for was, now in pairs)])
        return rows, quiet

    def _described(self, table: TableCensus | None) -> Iterable[str]:
        if table is None:
            return ["absent", "-", "-", "-", "-"] if self._run.tenant_column else ["absent"]
        column = {None: "none", "nullable": "nullable", "not-null": "NOT NULL"}[table.tenant_column]
        tenancy = [column, f"{table.null_rows:,}", str(len(table.tenant_uniques)), str(len(table.coalesce_uniques))]
        return [f"{table.rows:,}", *(tenancy if self._run.tenant_column else ())]


def _key(cell: Cell) -> tuple[str, str, str]:
    return cell.store, cell.posture, cell.engine
