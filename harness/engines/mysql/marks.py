"""What shows that a dump is for MySQL or MariaDB, and what only MariaDB takes."""

import re

from harness.engines.marks import NAME, NOT_MYSQL, REFUSED, Marks, column_of, statement

MARKS = Marks(
    headers=(r"-- (?:MySQL|MariaDB) dump \d",),
    sure=(
        r"^/\*!\d{5} ",
        r"\)\s*engine(?:\s*=\s*\w|\s+(?:innodb|myisam)\b)",
        r"\bengine\s*=\s*(?:innodb|myisam)\b",
        r"\b(?:null|key|unique)\s+auto_increment\b|\)\s*auto_increment\b",
        r"(?-i:\bAUTO_INCREMENT\b)",  # suites that name several engines rely on this to run on MySQL alone
        r"\)\s*(?:default\s+)?(?:charset|character\s+set)\s*=",
        r"\bon\s+update\s+(?:current_timestamp|now)\b",
        r"\)\s*with\s+system\s+versioning\b",
        r"\bon\s+duplicate\s+key\b",
        rf",\s*(?:unique|fulltext|spatial)\s+(?:key|index)\s*(?:{NAME}\s*)?\(",
        statement(rf"use\s+{NAME}|delimiter\s|lock\s+tables\s|insert\s+ignore\s"),
        statement(r"set\s+(?:session\s+)?(?:@|foreign_key_checks\b|sql_mode\b|innodb_|names\s+\w)"),
    ),
    weights={
        r"\bauto_increment\b": 3,
        column_of(r"(?:enum|set)\s*\(\s*''"): 3,
        r"\bcomment\s*=?\s*''": 3,
        rf",\s*(?:key|index)\s*(?:{NAME}\s*)?\(\s*[a-z`]": 3,
        r"^#": 3,
        statement(r"create\s+database\s+if\s"): 3,
        column_of(r"(?:tiny|medium|long)(?:text|blob)|mediumint"): 1,
        column_of(r"\w*int(?:eger)?\s*\(\d+\)|\w+\s+unsigned"): 1,
        **dict.fromkeys(NOT_MYSQL, REFUSED),
    },
)

_STRING = re.compile(r"""'[^'\\]*(?:\\.[^'\\]*)*'""", re.S)
_NEW_COLLATION = re.compile(r"\w_uca1400_", re.I)
_ONLY_MARIADB = re.compile(
    r"""\A(?:create|drop)\s+(?:or\s+replace\s+)?sequence\s | \bsystem\s+versioning\b | \bperiod\s+for\s
    | \bengine\s*=\s*aria\b | \b(?:page_checksum|page_compressed|transactional)`?\s*=
    | \w_(?:uca1400|nopad)_ | \bnextval\s*\( | \bnext\s+value\s+for\s | \bdefault\s+uuid\s*\(
    | [(,]\s*(?:\w+|`[^`]+`)\s+(?:uuid|inet[46])\b""",
    re.I | re.X,
)


def is_mariadbs(statement: str) -> bool:
    return _ONLY_MARIADB.search(_STRING.sub("''", statement)) is not None


def version_needed(statement: str) -> str:
    """The end of a sentence, if not every MariaDB takes the statement."""
    if _NEW_COLLATION.search(statement):
        return ". Its uca1400 collation is a default of MariaDB 11 and later, and no MariaDB before 10.10 has it"
    return ""
