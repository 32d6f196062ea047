"""Take the owner out of the grants that pg_dump writes, since a store is restored by another role."""

import re

_ROLE = r'(?:"(?:[^"]|"")*"|\w+)'
# The title that pg_dump gives the grants of one object, and their lines.
_GRANTS_OF_AN_OBJECT = re.compile(r"^(-- Name: .*; Type: (?:DEFAULT )?ACL; .*\n--\n\n)((?:.+\n?)+)", re.MULTILINE)
_GRANTEE = re.compile(rf" (TO|FROM) ({_ROLE})(?: WITH GRANT OPTION)?;$")
_DEFAULTS_OF_A_ROLE = re.compile(rf"^(ALTER DEFAULT PRIVILEGES) FOR ROLE {_ROLE}")
_CHANGES_OF_GRANTOR = ("SET SESSION AUTHORIZATION ", "RESET SESSION AUTHORIZATION")


def without_owner(dump: str, database_owner: str) -> str:
    """`database_owner` is quoted as pg_dump would quote it."""
    return _GRANTS_OF_AN_OBJECT.sub(lambda found: _for_other_roles(found[1], found[2], database_owner), dump)


def _for_other_roles(title: str, statements: str, database_owner: str) -> str:
    owners, kept = {database_owner}, []
    for line in statements.splitlines(keepends=True):
        if line.startswith(_CHANGES_OF_GRANTOR):
            continue
        if grantee := _GRANTEE.search(line):
            direction, role = grantee.groups()
            if direction == "FROM" and role != "PUBLIC":  # only PUBLIC and the object's owner start with rights
                owners.add(role)
            if role in owners:
                continue
        kept.append(_DEFAULTS_OF_A_ROLE.sub(r"\1", line))
    return title + "".join(kept)
