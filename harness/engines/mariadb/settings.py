"""Pass a posture's settings on to a subject's connections.

MariaDB's users have no attributes, so each user's are kept in the comment of a database of its own.
"""

import json
from collections.abc import Mapping

from harness.engines.base import Session
from harness.engines.mysql.settings import MysqlSettingRules, database_of, init_connect

_USER = "SUBSTRING_INDEX(CURRENT_USER(), '@', 1)"
_OWN_DATABASE = f"CONCAT(SUBSTRING_INDEX({_USER}, '_', 2), '_', LEFT(SHA2({_USER}, 256), 8))"  # as `database_of`


def _attribute(name: str, kind: str) -> str:
    return (
        f"(SELECT CAST(JSON_VALUE(schema_comment, '$.{name}') AS {kind}) "
        f"FROM information_schema.schemata WHERE schema_name = {_OWN_DATABASE})"
    )


class MariadbSettingRules(MysqlSettingRules):
    product = "MariaDB"
    init_connect = init_connect(_attribute)
    reserved: Mapping[str, str] = {
        **MysqlSettingRules.reserved,
        r"extra_port|wsrep_\w+": "the harness decides where its servers listen",
    }

    def add_attributes(self, session: Session, role: str, attributes: Mapping[str, str | int]) -> None:
        database = database_of(role)
        session.execute(f"CREATE DATABASE IF NOT EXISTS {database}")
        kept = session.value(f"SELECT schema_comment FROM information_schema.schemata WHERE schema_name = '{database}'")
        merged = {**json.loads(kept or "{}"), **attributes}
        session.execute(f"ALTER DATABASE {database} COMMENT {session.literal(json.dumps(merged))}")
