"""Restore functions in untrusted languages, such as plpython3u, without letting the dump run them.

Such code can reach anything that the server can. So while the dump loads, the function claims to be PL/pgSQL, and
calling it is a syntax error. It gets its own language when the load is over.
"""

from harness.engines.base import Session
from harness.engines.postgres.statements import after, name_of, tokens_of
from harness.engines.script import Statement

_PLPGSQL = "(SELECT oid FROM pg_catalog.pg_language WHERE lanname = 'plpgsql')"
_UNTRUSTED = "SELECT lanname, oid FROM pg_catalog.pg_language WHERE lanispl AND NOT lanpltrusted"
_VERSIONS = f"SELECT oid, ctid::text, prosrc FROM pg_catalog.pg_proc WHERE prolang = {_PLPGSQL}"
_OF_THE_BASE = f"SELECT oid, prolang, prosrc FROM pg_proc WHERE prolang IN (SELECT oid FROM ({_UNTRUSTED}) untrusted)"


class UntrustedFunctions:
    def __init__(self, admin: Session, loader: Session) -> None:
        self.admin, self.loader = admin, loader
        self._disabled: list[tuple[int, int, str]] = admin.rows(_OF_THE_BASE)  # function, language and body
        for function, _, _ in self._disabled:  # an overlay may not run them either
            admin.execute(f"UPDATE pg_proc SET prolang = {_PLPGSQL} WHERE oid = {int(function)}")

    def create(self, statement: Statement) -> bool:
        """False if its language is not an untrusted procedural one."""
        loader, written = self.loader, after(tokens_of(statement.text), "LANGUAGE")
        languages: dict[str, int] = dict(loader.rows(_UNTRUSTED))
        if not written or name_of(written[0]) not in languages:
            return False
        text = f"{statement.text[: written[0].start]}plpgsql{statement.text[written[0].end :]}"
        before, checks = set(loader.rows(_VERSIONS)), loader.value("SHOW check_function_bodies")
        loader.execute("SET check_function_bodies = off")
        loader.execute(Statement(text, statement.line).encoded)
        loader.execute(f"SET check_function_bodies = {loader.literal(checks)}")
        for function, _, body in set(loader.rows(_VERSIONS)) - before:
            self._disabled.append((function, languages[name_of(written[0])], body))
        return True

    def enable(self) -> None:
        for function, language, body in self._disabled:
            self.admin.execute(
                f"UPDATE pg_proc SET prolang = {int(language)} "
                f"WHERE oid = {int(function)} AND prosrc = {self.admin.literal(body)}"
            )
