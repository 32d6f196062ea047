"""What a run saw: censuses, findings and cell results. No I/O."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Self

Severity = Literal["error", "warning", "advice", "note"]
Source = Literal["recorded", "reconstructed", "ported", "born", "given"]
Outcome = Literal["upgraded", "refused", "failed", "not-run"]
Verdict = Literal["pass", "fail", "error", "unavailable"]
Tone = Literal["pass", "fail", "unknown"]

SEVERITIES: tuple[Severity, ...] = ("error", "warning", "advice", "note")
GRAVEST_FIRST: tuple[Verdict, ...] = ("fail", "error", "unavailable", "pass")
AXES = ("store", "posture", "engine")  # of a cell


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
    object: str | None = None  # the bare name of the column, index, key, trigger or other object
    rows: int | None = None  # that it concerns
    fingerprint: str | None = None  # tells it from others of the same code, table and object, in any run
    cosmetic: bool = False  # a warning that does not fail a strict run
    marks: tuple[str, ...] = field(default=(), repr=False)  # digests of its rows and values, for a baseline
    suggestion: str | None = field(default=None, repr=False)  # the declaration that would make it no fault, as TOML
    generated: bool = False  # it is about generated rows, and the store's own do not show it
    witness: str | None = field(default=None, repr=False)  # the INSERTs of the generated rows that show it
    rule: str | None = field(default=None, repr=False)  # the `generate` entry that rules out such rows, as TOML
    database: str | None = None  # in a cell that has several
    schemas: tuple[str, ...] = field(default=(), repr=False)  # the tenant schemas that share it, where several do

    @property
    def fails(self) -> bool:
        return self.severity == "error" and self.accepted is None

    @property
    def fails_if_strict(self) -> bool:
        return self.severity == "warning" and not self.cosmetic and self.accepted is None

    @property
    def needs_attention(self) -> bool:
        return self.severity != "note" and not self.accepted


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
    with_rows: int  # of the store's own
    generated: int = 0  # those of the others that were tested with generated rows


@dataclass(frozen=True)
class GeneratedRows:
    """What was tried under --fill."""

    rows: int
    set_aside: int
    runs: int  # of the upgrade
    tested: tuple[str, ...]  # the tables that the upgrade changed while they held such rows
    claims_met: tuple[str, ...]  # the declarations that came true, by name


@dataclass(frozen=True)
class Seconds:
    subject: float = 0.0
    harness: float = 0.0


@dataclass(frozen=True)
class StepResult:
    name: str
    status: int | None  # None when the harness ended it, or could not start it
    output: str

    def labelled(self, label: str) -> Self:
        return replace(self, name=f"{label} {self.name}")


@dataclass(frozen=True)
class TimedStatement:
    text: str  # without its values
    seconds: float


@dataclass(frozen=True)
class Statements:
    """What the upgrade sent to the engine."""

    count: int
    slowest: tuple[TimedStatement, ...]


@dataclass(frozen=True)
class KillPoint:
    number: int
    after: str  # the statement before it, or what else is known of its place
    outcome: Literal["recovered", "retry-failed", "ended-elsewhere", "not-reached"]
    detail: str = ""


@dataclass(frozen=True)
class Crash:
    """The upgrade, killed at some of its points and run again."""

    method: Literal["wire", "system-calls", "timed"]
    points: int
    tried: tuple[KillPoint, ...]
    seed: int | None = None  # when the budget allowed only a sample


@dataclass(frozen=True)
class Race:
    """Two upgraders at once."""

    method: Literal["wire", "system-calls", "timed"]
    statuses: tuple[int | None, ...]
    both_looked: bool  # False when one kept the other out until it had written


@dataclass(frozen=True)
class SectionRow:
    """One thing that a trial tried."""

    name: str
    outcome: str
    tone: Tone
    details: tuple[str, ...] = ()


@dataclass(frozen=True)
class Span:
    """A bar of a timeline, from its `first` moment to its `last`, counted from 0."""

    lane: str
    first: int
    last: int
    label: str
    tone: Tone


@dataclass(frozen=True)
class Timeline:
    """The page draws it, with the moments along one axis and the lanes along the other."""

    moments: tuple[str, ...]
    spans: tuple[Span, ...]


@dataclass(frozen=True)
class Section:
    """A trial's part of the reports. All show its summary, and the page and the JSON have its rows too."""

    title: str
    summary: str
    headings: tuple[str, ...] = ()  # for a row's name, its outcome and each of its details
    rows: tuple[SectionRow, ...] = ()
    counts: dict[str, int] = field(default_factory=dict)  # of which fewer is better, to compare with a baseline
    is_sample: bool = False  # there was more to try
    timeline: Timeline | None = None
    data: Any = None


@dataclass(frozen=True)
class Cell:
    """One store, posture and engine."""

    store: str
    posture: str
    engine: str  # with its version where the run names one: postgres@16

    @property
    def engine_name(self) -> str:
        return self.engine.partition("@")[0]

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
    statements: Statements | None = None  # where the engine shows them
    crash: Crash | None = None
    race: Race | None = None
    differences_before: int | None = None  # between the old store and a fresh install
    trials: dict[str, Section] = field(default_factory=dict, repr=False)
    notices: tuple[str, ...] = ()  # what the restore of its store left out
    ledgers: tuple[str, ...] = ()  # the tables that were taken for a migration tool's own, and not compared
    idle: dict[str, str] = field(default_factory=dict, repr=False)  # the declarations that did nothing, and why
    retyped: tuple[str, ...] = field(default=(), repr=False)  # the tables in which a column got another type

    @property
    def differences_after(self) -> int | None:
        """The judge's drift, accepted or not."""
        return sum(found.code.startswith("drift.") for found in self.findings) if self.compared_with_fresh else None

    @property
    def is_judged(self) -> bool:
        return self.verdict in ("pass", "fail")

    def step(self, name: str) -> StepResult:
        return {step.name: step for step in self.steps}[name]


@dataclass(frozen=True)
class DealtCell(Cell):
    shard: int


@dataclass(frozen=True)
class Unmatched:
    """An acceptance or a declaration that did nothing in one shard. It is reported if that is so in all."""

    findings: tuple[Finding, ...]  # what to report then
    awaits: tuple[str, ...]  # the ids of its cells that this shard did not judge


@dataclass(frozen=True)
class Shard:
    """One machine's share of a run."""

    index: int
    count: int
    plan: tuple[DealtCell, ...]  # the cells of all the shards
    unmatched: tuple[Unmatched, ...] = ()


@dataclass(frozen=True)
class Change:
    cell: str  # its id, or nothing for the suite itself
    what: str


@dataclass(frozen=True)
class Comparison:
    """A run against a baseline."""

    cells: int  # those in both
    worse: tuple[Change, ...]
    better: tuple[Change, ...]
    added: tuple[str, ...]  # the ids of cells that the baseline lacks
    gone: tuple[str, ...]  # and of those that only it has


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
    subject_version: str | None = None
    named_engines: tuple[str, ...] = ()  # those that had to run
    incomplete: bool = False
    missing: tuple[Cell, ...] = ()  # asked for, and without a result
    left_out: tuple[Cell, ...] = ()  # in the suite, and not asked for
    doubled: tuple[Cell, ...] = ()  # in more than one of the merged reports
    shard: Shard | None = None
    comparison: Comparison | None = None
    withheld: tuple[str, ...] = ()  # the names of the variables that the subject did not get
    # The trials that must be asked for, each with what a run without it has not checked.
    optional_trials: dict[str, str] = field(default_factory=lambda: {"crash": "crashes", "race": "races"})
    codes: tuple[str, ...] = ()  # those that the run could give; release 0.1.0 did not list them


def verdict_of(findings: Iterable[Finding]) -> Verdict:
    return "fail" if any(finding.fails for finding in findings) else "pass"


def status_of(measurement: Measurement, *, failures_count: bool = True) -> int:
    """The exit status that a run's results call for."""
    cells = measurement.cells
    verdicts = {cell.verdict for cell in cells}
    if measurement.doubled or any(found.code == "run.bad-input" for cell in cells for found in cell.findings):
        return 2
    if any(cell.verdict == "unavailable" and cell.engine in measurement.named_engines for cell in cells):
        return 3
    if failures_count and ("fail" in verdicts or verdict_of(measurement.findings) == "fail"):
        return 1
    if measurement.incomplete or "error" in verdicts or not any(cell.is_judged for cell in cells):
        return 3
    return 0
