"""What shows that a dump is for this engine."""

MARKS = (r"^PRAGMA \w+ *=", r"\bAUTOINCREMENT\b", r"\bsqlite_sequence\b")
