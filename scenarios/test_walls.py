"""Real reads, updates and deletes through the wall, judged by what the table holds before and after."""

import pytest

from harness.engines import database_at
from harness.ownership.terms import RefusalError
from harness.ownership.walls import Caller, Wall, recipients

pytestmark = pytest.mark.store("fixture-18.0-tenants")

TABLE = "sys_attachment"  # it has rows of three organizations, and rows of none
EVERYTHING = {"org_workshop", "org_north", "org_south", None}
CALLERS = {
    "a member of one": (Caller(["org_north"], "org_north"), {"group": {"org_north"}, "isolated": {"org_north"}}),
    "a member of several": (
        Caller(["org_north", "org_south"], "org_south"),
        {"group": {"org_north", "org_south"}, "isolated": {"org_south"}},
    ),
    "a member of none": (Caller([""], ""), {"group": set(), "isolated": set()}),
    "an admin, where crossing is not allowed": (Caller(is_platform_admin=True), {"group": set(), "isolated": set()}),
    "the system": (Caller(is_system=True), {}),
}


@pytest.fixture
def session(store):
    with database_at(store.url).connect() as opened:
        yield opened


def owners_touched(session, write):
    """Does the write and undoes it. Returns its event, and the owners of the rows that really changed."""
    everything = f"SELECT id, organization_id, description FROM {TABLE}"
    before = set(session.rows(everything))
    session.execute("BEGIN")
    event = write()
    changed = before - set(session.rows(everything))
    session.execute("ROLLBACK")
    assert event["matched"] == len(changed)
    return event, {owner for _, owner, _ in changed}


def test_a_caller_sees_and_touches_its_own_rows_and_an_event_asserts_only_the_truth(store, session):
    for who, (caller, reaches) in CALLERS.items():
        wall, allowed = Wall(session, store.posture, caller), reaches.get(store.posture, EVERYTHING)
        assert {row["organization_id"] for row in wall.read(TABLE)} == allowed, who
        for write in (
            lambda wall=wall: wall.update(TABLE, {"description": "new"}),
            lambda wall=wall: wall.delete(TABLE),
        ):
            event, touched = owners_touched(session, write)
            assert touched == allowed, who
            if len(allowed) == 1:
                assert {event["organizationId"]} == touched
                assert recipients(event, sorted(EVERYTHING, key=str)) == [None, *touched]
            else:
                assert "organizationId" not in event, who
                assert recipients(event, EVERYTHING) == [None]


@pytest.mark.posture("group", "isolated")
def test_a_predicate_only_narrows_and_some_tables_have_no_wall(store, session):
    member = Wall(session, store.posture, Caller(["org_north"], "org_north"))
    for foreign in ("org_south", None):
        assert member.read(TABLE, organization_id=foreign) == []
        assert owners_touched(session, lambda owner=foreign: member.delete(TABLE, organization_id=owner))[1] == set()
    with pytest.raises(RefusalError, match="cannot give rows to another organization"):
        member.update(TABLE, {"organization_id": "org_south"})
    assert len(member.read("sys_organization")) == 3
    assert "organizationId" not in member.update("sys_sso_provider", {"domain": "example.com"})

    admin = Wall(session, store.posture, Caller(["org_north"], "org_north", is_platform_admin=True), crossable=[TABLE])
    event, touched = owners_touched(session, lambda: admin.delete(TABLE))
    assert (touched, "organizationId" in event) == (EVERYTHING, False)
