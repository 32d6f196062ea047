"""What shows that a dump is for this engine."""

from harness.engines.marks import NOT_POSTGRES, REFUSED, Marks, column_of, statement

MARKS = Marks(
    headers=(r"-- PostgreSQL database (?:cluster )?dump\s*$",),
    sure=(
        r"\bpg_catalog\.",
        r"::\s*[a-z\"]",
        r"\b(?:as|do)\s+\$\w*\$",
        r"^[ \t]*\\(?:c|connect|restrict|set|echo|encoding) ",
        r"\bgenerated\s+(?:always|by\s+default)\s+as\s+identity\b",
        r"\bdefault\s+(?:nextval\s*\(\s*''|(?:\w+\.)?(?:gen_random_uuid|uuid_generate_v\d)\s*\()",
        r"\busing\s+(?:gin|gist|brin)\s*\(",
        r"\benable\s+row\s+level\s+security\b",
        statement(r"set\s+(?:statement_timeout|client_encoding|search_path|standard_conforming_strings)\b"),
        statement(r"copy\s[^;]{1,100000}\bfrom\s+stdin\b"),
        statement(r"create\s+(?:extension|type|domain|policy|materialized\s+view)\s"),
        statement(r"comment\s+on\s|alter\s+table\s+only\s"),
    ),
    weights={
        column_of(r"(?:big|small)?serial[248]?"): 3,
        column_of(r"jsonb|bytea|timestamptz|tsvector|citext|inet|cidr|hstore"): 2,
        column_of(r"\w+(?:\(\d+\))?\[\]"): 2,
        r"\btime(?:stamp)?(?:\s*\(\d\))?\s+with(?:out)?\s+time\s+zone\b": 1,
        column_of(r"uuid"): 1,
        column_of(r"character\s+varying|double\s+precision"): 1,
        statement(r"create\s+sequence\s"): 3,
        r"\btable\s+(?:if\s+not\s+exists\s+)?public\.": 3,
        **dict.fromkeys(NOT_POSTGRES, REFUSED),
    },
)
