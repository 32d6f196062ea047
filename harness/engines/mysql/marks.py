"""What shows that a dump is for this engine."""

MARKS = (r"^-- (MySQL|MariaDB) dump", r"^/\*!\d{5} ", r"\bENGINE\s*=\s*\w+", r"\bAUTO_INCREMENT\b", r"^USE `")
