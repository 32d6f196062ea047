"""A bulk event asserts one organization or none. scenarios/test_walls.py has the events of real writes."""

import pytest
from support.ownership import small_store

from harness.ownership.terms import RefusalError
from harness.ownership.walls import Caller, Wall, recipients

EVENT = {"type": "data.records.updated", "object": "shop_order", "matched": 2}
SUBSCRIBERS = [None, "a", "b"]


def test_the_key_is_absent_or_one_organization():
    assert recipients(EVENT, SUBSCRIBERS) == [None]
    assert recipients(EVENT | {"organizationId": "a"}, SUBSCRIBERS) == [None, "a"]


@pytest.mark.parametrize("value", [None, "", 7, 0, True, ["a"], [], {"id": "a"}], ids=repr)
def test_any_other_value_is_refused_whoever_listens(value):
    for subscribers in (SUBSCRIBERS, []):
        with pytest.raises(RefusalError, match="one non-empty string"):
            recipients(EVENT | {"organizationId": value}, subscribers)


def test_a_write_whose_event_would_be_malformed_is_not_made(lab):
    store = small_store(lab, "sqlite", "shop_part")
    store.session.insert("shop_part", {"id": "p", "organization_id": "7"})
    with pytest.raises(RefusalError, match="organizationId is 7"):
        Wall(store.session, "isolated", Caller([7], 7)).delete("shop_part")
    assert store.count("shop_part") == 1
