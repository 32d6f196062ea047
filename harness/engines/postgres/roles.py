"""The roles that a PostgreSQL dump names."""

import logging
import re
from collections.abc import Iterable
from itertools import product

from harness.engines.base import Session
from harness.engines.postgres.statements import after, joined_names, name_of, tokens_of
from harness.engines.script import Statement
from harness.engines.session import DatabaseError

logger = logging.getLogger(__name__)

GRANTS = (("GRANT",), ("REVOKE",), ("ALTER", "DEFAULT", "PRIVILEGES"))
POLICIES = (("CREATE", "POLICY"), ("ALTER", "POLICY"))
DEFINITIONS = tuple(product(("CREATE", "ALTER"), ("ROLE", "USER", "GROUP")))

_KEYWORDS = {"public", "current_user", "current_role", "session_user", "all", "none"}
_CREATED_IN_A_BLOCK = re.compile(r'\bCREATE\s+(?:ROLE|USER)\s+("[^"]+"|\w+)', re.I)
_ALREADY_THERE = ("42710", "23505")  # the second, when another restore creates it at the same moment


def named_in(statement: Statement) -> list[str]:
    names = []
    if statement.words[:1] == ("DO",):
        for written in _CREATED_IN_A_BLOCK.findall(statement.text):
            names += joined_names(tokens_of(written), ",")
    elif statement.starts_with(DEFINITIONS):
        if statement.words[2:3] != ("MAPPING",):
            names = [name_of(token) for token in tokens_of(statement.text)[2:3]]
    elif statement.starts_with(GRANTS):
        tokens = tokens_of(statement.text)
        grantees = after(tokens, "TO") or after(tokens, "FROM")
        names = joined_names(after(grantees[:2], "GROUP") or grantees, ",")
    elif statement.starts_with(POLICIES):
        tokens = tokens_of(statement.text)
        words = [token.word for token in tokens]
        if "RENAME" not in words:
            head = tokens[: words.index("(")] if "(" in words else tokens
            names = joined_names(after(head, "TO"), ",")
    elif owner := new_owner(statement):
        names = [owner]
    return [name for name in names if name not in _KEYWORDS]


def new_owner(statement: Statement) -> str | None:
    """Of ALTER ... OWNER TO."""
    if statement.words[:1] != ("ALTER",) or "OWNER" not in statement.text.upper():
        return None
    tokens = tokens_of(statement.text)
    words = [token.word for token in tokens]
    if words[-3:-1] == ["OWNER", "TO"] and "RENAME" not in words:
        return name_of(tokens[-1])
    return None


class Roles:
    def __init__(self, admin: Session, may_create: bool) -> None:
        self.admin, self.may_create = admin, may_create
        self._present: set[str] = set(admin.values("SELECT rolname FROM pg_catalog.pg_roles"))

    def provide(self, names: Iterable[str]) -> list[str]:
        """Create those that the server lacks, where that is allowed. Returns those that it still lacks."""
        missing = []
        for name in names:
            if name in self._present:
                continue
            if self.may_create and not name.startswith("pg_"):
                self._create(name)
            else:
                missing.append(name)
        return missing

    def _create(self, name: str) -> None:
        try:
            self.admin.execute(f"CREATE ROLE {self.admin.quote(name)} NOLOGIN")
        except DatabaseError as error:
            if error.code not in _ALREADY_THERE:
                raise
            logger.debug("Another restore has just created the role %s.", name)
        self._present.add(name)
