"""How a MySQL dump is split into statements."""

from harness.engines.script import Lexicon

HEADER = "-- MySQL dump, written by upgrade-harness"
LEXICON = Lexicon(
    quotes={"'": r"[^'\\]*(?:\\.[^'\\]*)*'", '"': r'[^"\\]*(?:\\.[^"\\]*)*"', "`": "[^`]*`"},
    signs="'\"`#-/\\",
    command=r"(delimiter|source|system|tee|pager|connect)(?!\S)|use[ \t][^;\n]*;?[ \t]*$|\\",
    stray_command=r"\\[^N]",
    line_comment=r"#|--(?!\S)",
    allows_nul=True,
    block_comment=r"/\*(?!!(?!999999))",
    headers=("-- MySQL dump 1", "-- MariaDB dump 1", HEADER),
    footer="-- Dump completed",
)
