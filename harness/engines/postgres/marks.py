"""What shows that a dump is for this engine."""

MARKS = (
    r"^-- PostgreSQL database dump",
    r"\bpg_catalog\.",
    r"^SET (statement_timeout|client_encoding|search_path)",
    r"^\\(c|connect|restrict) ",
    r"^COPY .* FROM stdin;",
)
