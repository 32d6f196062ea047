"""What shows that a dump is for this engine."""

from harness.engines.marks import NAME, NOT_SQLITE, REFUSED, Marks, statement

MARKS = Marks(
    headers=(r"-- SQLite dump, written by",),
    sure=(
        statement(r"pragma\s+\w+"),
        statement(r"create\s+virtual\s+table\b"),
        statement(r"insert\s+or\s+(?:replace|ignore|abort|fail|rollback)\b"),
        r"\b(?:key|asc|desc|null)\s+autoincrement\b",
        r"\bsqlite_(?:sequence|master|schema|stat\d)\b",
        r"\bwithout\s+rowid\b",
    ),
    weights={
        r"\)\s*strict\s*;": 3,
        r"\bautoincrement\b": 3,
        r"\bcollate\s+nocase\b": 3,
        r"\b(?:datetime|strftime|unixepoch|julianday|randomblob)\s*\(\s*(?:''|\))": 3,
        r"\btable\s+(?:if\s+not\s+exists\s+)?\[": 3,
        rf"\btable\s+{NAME}\s*\(\s*{NAME}\s*[,)]": 3,  # a column with no type
        **dict.fromkeys(NOT_SQLITE, REFUSED),
    },
)
