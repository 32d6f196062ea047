"""What trying a statement on a clone asks of MariaDB."""

import re
from dataclasses import replace

from harness.engines.mysql.probing import MysqlProber
from harness.engines.probing import SECONDS, Failure, Reason
from harness.engines.session import DatabaseError, Row, Session
from harness.engines.settings import Settings

_CHECK = re.compile(r"CONSTRAINT `(.+)` failed for `.+`\.`(.+)`")
_REASONS = {
    "167": Reason.OVERFLOW,  # AUTO_INCREMENT has run out
    "1906": Reason.BROKEN,  # a value for a generated column
    "1969": Reason.INCONCLUSIVE,  # out of time
    "4084": Reason.OVERFLOW,  # a sequence has run out
    "4089": Reason.BROKEN,  # no sequence
    "4091": Reason.BROKEN,  # an unknown sequence
}


class MariadbProber(MysqlProber):
    def prepare(self, session: Session, settings: Settings, original: str) -> None:
        session.execute(
            f"SET foreign_key_checks = 0, sql_safe_updates = 0, max_statement_time = {SECONDS},"
            f"innodb_lock_wait_timeout = {SECONDS}, lock_wait_timeout = {SECONDS}"
        )

    def run(self, session: Session, statement: str) -> list[Row]:
        """The server's time limit holds for every statement."""
        return session.rows(statement)

    def explain(self, error: DatabaseError) -> Failure:
        if found := _CHECK.match(str(error)):  # a column's own check is named table.column
            return Failure(Reason.CONSTRAINT, str(error), check=found[1].removeprefix(f"{found[2]}."))
        failure = super().explain(error)
        return replace(failure, reason=_REASONS.get(error.code, failure.reason))
