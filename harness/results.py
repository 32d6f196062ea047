"""What a run saw: censuses, findings and cell results. No I/O."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Literal, Self

Severity = Literal["error", "warning", "note"]
Source = Literal["recorded", "reconstructed", "ported", "born", "given"]
Outcome = Literal["upgraded", "refused", "failed", "not-run"]
Verdict = Literal["pass", "fail", "error", "unavailable"]


@dataclass(frozen=True)
class TableCensus:
    rows: int
    tenant_column: Literal["nullable", "not-null"] | None = None
    null_rows: int = 0
    tenant_uniques: tuple[str, ...] = ()
    coalesce_uniques: tuple[str, ...] = ()


@dataclass(frozen=True)
class Census:
    """The counts of one database at one moment."""

    tables: int
    rows: int
    tenant_columns: int
    nullable_tenant_columns: int
    null_rows: int
    tenant_uniques: int
    coalesce_uniques: int
    by_table: dict[str, TableCensus] = field(repr=False)

    @classmethod
    def of(cls, by_table: Mapping[str, TableCensus]) -> Self:
        tables = by_table.values()
        return cls(
            tables=len(tables),
            rows=sum(table.rows for table in tables),
            tenant_columns=sum(table.tenant_column is not None for table in tables),
            nullable_tenant_columns=sum(table.tenant_column == "nullable" for table in tables),
            null_rows=sum(table.null_rows for table in tables),
            tenant_uniques=sum(len(table.tenant_uniques) for table in tables),
            coalesce_uniques=sum(len(table.coalesce_uniques) for table in tables),
            by_table=dict(sorted(by_table.items())),
        )

    @property
    def nullable_tables(self) -> set[str]:
        return {name for name, table in self.by_table.items() if table.tenant_column == "nullable"}

    @property
    def null_rows_by_table(self) -> dict[str, int]:
        return {name: table.null_rows for name, table in self.by_table.items() if table.null_rows}


@dataclass(frozen=True)
class Finding:
    code: str
    severity: Severity
    table: str | None
    message: str
    accepted: str | None = None  # the suite's reason

    @property
    def fails(self) -> bool:
        return self.severity == "error" and self.accepted is None


@dataclass(frozen=True)
class Drift:
    """The subject's own drift list, counted by category."""

    safe: int = 0
    needs_confirm: int = 0
    destructive: int = 0


@dataclass(frozen=True)
class Coverage:
    """How many tables the upgrade changed, and how many of those held rows."""

    changed: int
    with_rows: int


@dataclass(frozen=True)
class Seconds:
    subject: float = 0.0
    harness: float = 0.0


@dataclass(frozen=True)
class StepResult:
    name: str
    status: int | None  # None when the harness ended it, or could not start it
    output: str


@dataclass(frozen=True)
class Cell:
    """One store, posture and engine."""

    store: str
    posture: str
    engine: str

    @property
    def id(self) -> str:
        """Spelt so that `pytest -k` can select it."""
        parts = (self.store, self.posture, self.engine)
        return "-".join("".join(char if char.isalnum() else "_" for char in part) for part in parts)


@dataclass(frozen=True)
class CellResult(Cell):
    source: Source
    outcome: Outcome
    verdict: Verdict
    before: Census | None = None
    after: Census | None = None
    drift: Drift | None = None
    findings: tuple[Finding, ...] = ()
    seconds: Seconds = Seconds()
    coverage: Coverage | None = None
    compared_with_fresh: bool = False
    steps: tuple[StepResult, ...] = field(default=(), repr=False)
    engine_version: str | None = None
    kept: str | None = None  # the command that opens the database, under --keep

    def step(self, name: str) -> StepResult:
        return {step.name: step for step in self.steps}[name]


@dataclass(frozen=True)
class Measurement:
    """One run."""

    format: Literal[1]
    cells: tuple[CellResult, ...]
    harness_version: str = ""
    tenant_column: str | None = None
    stores: dict[str, str] = field(default_factory=dict)  # how each was made
    no_dump: tuple[str, ...] = ()  # stores that have no cell on an engine
    findings: tuple[Finding, ...] = ()  # about the suite, not about one cell
    exit_status: int = 0


def verdict_of(findings: Iterable[Finding]) -> Verdict:
    return "fail" if any(finding.fails for finding in findings) else "pass"
