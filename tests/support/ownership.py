"""The ownership subject's parts, without its command line."""

from harness.ownership.deployment import Deployment
from harness.ownership.inventory import load_inventory
from harness.ownership.registry import Registry, load_registry
from harness.ownership.steps import STEPS
from harness.ownership.steps.step import Work

ESSENTIAL = ("sys_migration", "sys_organization")


def deployment_on(session, posture="single", tables=None, inventory=None):
    """`tables` keeps only these of the declared ones, which makes a store quick to build."""
    registry = load_registry()
    if tables is not None:
        registry = Registry({name: registry.tables[name] for name in (*ESSENTIAL, *tables)}, registry.names)
    return Deployment(session, registry, inventory or load_inventory(), posture)


def small_store(lab, engine, *tables, posture="single", old_form=True):
    """An uncertified store of a few tables."""
    deployment = deployment_on(lab.enter_context(lab.database(engine).connect()), posture, tables)
    for spec in deployment.registry.tables.values():
        deployment.alter(deployment.dialect.create_table(spec.in_old_form() if old_form else spec))
    return deployment


def run_step(deployment, name, posture="single", metadata=(), template=()):
    deployment.posture = posture
    work = Work(deployment, {"metadata": metadata, "template": template})
    next(step for step in STEPS if step.name == name).run(work)
    return work


def blocked(work):
    return sorted(blocker["id"] or blocker["table"] for blocker in work.blockers)


def select(deployment, table, columns, **where):
    session = deployment.session
    names = session.names(columns.split())
    return session.rows(f"SELECT {names} FROM {table} WHERE {session.matching(where)} ORDER BY id")
