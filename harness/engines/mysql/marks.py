"""What shows that a dump is for this engine."""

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
