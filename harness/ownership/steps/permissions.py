"""Steps 2 and 9: permission sets and positions leave the database, so what points at them must point by name."""

from collections import defaultdict

from harness.ownership.steps.step import Work
from harness.ownership.terms import SEEDED, TENANT

SETS, POSITIONS, BINDINGS = "sys_permission_set", "sys_position", "sys_position_permission_set"
GRANTS = "sys_user_permission_set"

_IDS_A_STATEMENT = 500
_AUTHORED = (
    "only the application can save it as metadata: convert it there, or remove it. "
    "If the code declares it, name it in a registry"
)
_UNKNOWN = "is neither declared nor saved as metadata: name it in a registry, or delete the row"


def convert_authored(work: Work) -> None:
    deployment, session = work.deployment, work.session
    if deployment.has(SETS):
        shipped = f"managed_by = 'admin' AND name IN {session.among(deployment.registry.declared('permission_sets'))}"
        work.summary["reclaimed"] = session.update(SETS, {"managed_by": "platform"}, shipped)
    authored = {
        table: deployment.ids(deployment.catalog.tables[table], f"active IS NOT FALSE AND ({SEEDED}) IS NOT TRUE")
        for table in (SETS, POSITIONS)
        if deployment.has(table)
    }
    declared = deployment.registry.declared("bindings")
    authored[BINDINGS] = [row_id for row_id, *names in _bindings(work) if "{} -> {}".format(*names) not in declared]
    for table, ids in authored.items():
        if not deployment.walled:
            work.block(table, ids, _AUTHORED)
        elif ids:
            work.notes.append(f"{table}: authored rows are not converted behind a wall: {', '.join(map(str, ids))}")


def rewrite_grants(work: Work) -> None:
    if work.deployment.has(GRANTS, "permission_set_id", "permission_set") and work.deployment.has(SETS):
        _fill_names(work)
    require_resolution(work)


def require_resolution(work: Work) -> None:
    deployment, session = work.deployment, work.session
    if not deployment.has(GRANTS, "permission_set"):
        if deployment.has(GRANTS):
            work.block(GRANTS, [None], "it has no permission_set column: boot the new release once")
        return
    sets, positions = _names(work, "permission_sets", "permission"), _names(work, "positions", "position")
    unresolved = deployment.ids(
        deployment.catalog.tables[GRANTS], f"(permission_set IN {session.among(sets)}) IS NOT TRUE"
    )
    work.block(GRANTS, unresolved, f"its permission set {_UNKNOWN}")
    broken = [row_id for row_id, position, name in _bindings(work) if position not in positions or name not in sets]
    work.block(BINDINGS, broken, f"its position or permission set {_UNKNOWN}")


def _fill_names(work: Work) -> None:
    """Not when the set is missing, another organization's, or already held by that user there."""
    session = work.session
    same = f"(h.{TENANT} = g.{TENANT} OR h.{TENANT} IS NULL AND g.{TENANT} IS NULL)"
    fillable = session.rows(
        f"SELECT s.name, MIN(g.id) FROM {GRANTS} g JOIN {SETS} s ON s.id = g.permission_set_id "
        f"WHERE COALESCE(g.permission_set, '') = '' AND s.name <> '' "
        f"AND (s.{TENANT} IS NULL OR s.{TENANT} = g.{TENANT}) "
        f"AND NOT EXISTS (SELECT 1 FROM {GRANTS} h "
        f"WHERE h.user_id = g.user_id AND h.permission_set = s.name AND {same}) "
        f"GROUP BY s.name, g.user_id, g.{TENANT}"
    )
    by_name = defaultdict(list)
    for name, row_id in fillable:
        by_name[name].append(row_id)
    for name, ids in by_name.items():
        for start in range(0, len(ids), _IDS_A_STATEMENT):
            chosen = f"id IN {session.among(ids[start : start + _IDS_A_STATEMENT])}"
            work.summary["named"] += session.update(GRANTS, {"permission_set": name}, chosen)


def _bindings(work: Work) -> list[tuple[str, str | None, str | None]]:
    if not all(map(work.deployment.has, (BINDINGS, POSITIONS, SETS))):
        return []
    return work.session.rows(
        f"SELECT b.id, p.name, s.name FROM {BINDINGS} b LEFT JOIN {POSITIONS} p ON p.id = b.position_id "
        f"LEFT JOIN {SETS} s ON s.id = b.permission_set_id ORDER BY b.id"
    )


def _names(work: Work, kind: str, metadata_type: str) -> list[str]:
    saved = f"SELECT name FROM sys_metadata WHERE type = '{metadata_type}' AND state = 'active'"
    return [
        *work.deployment.registry.declared(kind),
        *(work.session.values(saved) if work.deployment.has("sys_metadata") else ()),
    ]
