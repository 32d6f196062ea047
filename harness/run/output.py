"""Read what a step printed, and pick the lines that say why it failed."""

import re
from collections.abc import Mapping
from pathlib import Path

KEPT_OUTPUT = 2**16  # characters of a step's output: its start and, mostly, its end

_READ_FROM_START, _READ_FROM_END = 8 * 2**20, 2**20
_SEARCHED_LINES, _SEARCHED_WIDTH, _SHOWN_LINES = 400, 2000, 5
_QUOTED_LINES = 60
_ESCAPE = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)?|[ -/]*[0-~])")
_BACK_TO_LINE_START = re.compile(r"\x1b\[[01]?G")  # a spinner draws over its line
_FRAME = re.compile(r"""\s*(\(Background on|\[parameters:|at |File "|from \S+:\d+|\S+:\d+:in |[\^~ ]+$|raise )""")
_COMPLAINT = re.compile(r"error|exception|fatal|fail|refus|panic|abort|cannot|can't|denied", re.I)
# How the engines and their drivers word a statement's failure.
_DATABASES_OWN = re.compile(
    r"SQLITE_[A-Z]+|SQLite3?::\w+|\bPG::\w+|Mysql2::Error|\bER_[A-Z_]+|SQLSTATE|\bERROR(:  | \d{4} )|\bpq: "
    r"|\b(Operational|Integrity|Programming|Data|Internal|NotSupported|Database|QueryFailed|Sqlite)Error\b"
    r"|\bpsycopg2?\.errors\.|constraint failed|no such (table|column|index|function)|duplicate (column|key|entry)"
    r"|already exists|violates [\w -]+ constraint|syntax error|database is locked",
    re.I,
)


def read(file: Path, values: Mapping[str, str]) -> str:
    """With placeholders for the paths that go with the run."""
    size = file.stat().st_size
    with file.open("rb") as stream:
        raw = stream.read(min(size, _READ_FROM_START))
        if size > len(raw):
            stream.seek(max(len(raw), size - _READ_FROM_END))
            raw += b"\n" + stream.read()
    text = raw.decode(errors="replace")
    for name, path in values.items():
        if path and name.partition(":")[0] in ("work", "path"):
            text = text.replace(path, f"{{{name}}}")
    return text


def shortened(output: str) -> str:
    if len(output) <= KEPT_OUTPUT:
        return output
    return f"{output[: KEPT_OUTPUT // 4]}\n[output left out]\n{output[-KEPT_OUTPUT * 3 // 4 :]}"


def without_escapes(output: str) -> str:
    return _ESCAPE.sub("", _BACK_TO_LINE_START.sub("\n", output))


def telling_lines(output: str) -> tuple[list[str], bool]:
    """A few lines, and whether they are simply the last. A Node error ends in stack frames or an object dump."""
    lines = _last_lines(output)
    ending, best = lines[-_SHOWN_LINES:], complaint(output)
    if not best or best in (line.strip() for line in ending):
        return ending, True
    position = max(number for number, line in enumerate(lines) if line.strip() == best)
    before = lines[max(position - 1, 0) : position]  # Knex names the migration there
    after = lines[position + 1 : position + 3]  # and SQLAlchemy the statement
    context = [line for line in after if not _FRAME.match(line)]
    return [*(line for line in before if _COMPLAINT.search(line) and not _FRAME.match(line)), best, *context], False


def lines_from(text: str | None, output: str) -> list[str]:
    """From the last line that has the text to the end. Of too many, those in the middle are left out."""
    lines = _last_lines(output) if text else []
    starts = [number for number, line in enumerate(lines) if text and text in line]
    told = lines[starts[-1] :] if starts else []
    return told if len(told) <= _QUOTED_LINES else [*told[: _QUOTED_LINES - 6], "...", *told[-5:]]


def complaint(output: str) -> str:
    """The one line that most likely says what went wrong."""
    lines = [line for line in _last_lines(output) if not _FRAME.match(line) and not line.startswith("[SQL:")]
    # Source code, stack frames and the fields of an object dump are indented, and a message seldom is.
    unindented = [line for line in lines if not line.startswith(("  ", "\t"))]
    for pattern in (_DATABASES_OWN, _COMPLAINT):
        for line in (*reversed(unindented), *reversed(lines)):
            if pattern.search(line[:_SEARCHED_WIDTH]):
                return line.strip()
    return lines[-1].strip() if lines else ""


def _last_lines(output: str) -> list[str]:
    lines = without_escapes(output[-_READ_FROM_END:]).splitlines()
    return [line for line in lines if line.strip()][-_SEARCHED_LINES:]
