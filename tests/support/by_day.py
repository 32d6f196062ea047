"""Choose which engines a test meets on every commit. The rest of its engines come by night.

A case that holds on several engines mostly tests code that they share. So by day it runs on SQLite, and the
servers take turns at every third case. A case that occurs on only one engine always runs there.
"""

import re
import zlib
from collections import defaultdict

import pytest

_WHOLE = ("tests/engines/", "tests/servers/")  # these test what differs between engines
_ENGINE_ARGUMENTS = ("engine", "server_engine")
_SERVERS = {"postgres", "mysql"}
_TURNS = ("postgres", "postgres", "mysql")  # a MySQL cell costs about twice as much


def leave_twins_to_the_night(items):
    twins = defaultdict(dict)
    for item in items:
        engine = _engine_of(item)
        if engine and not item.nodeid.startswith(_WHOLE) and not item.get_closest_marker("nightly"):
            twins[re.sub(rf"\b{engine}\b(?=[^\[]*$)", "", item.nodeid)][engine] = item
    for case, by_engine in twins.items():
        turns = _TURNS + (None,) * 6 if "sqlite" in by_engine else _TURNS
        needless = {"libsql"} if "sqlite" in by_engine else set()
        if by_engine.keys() >= _SERVERS:
            needless |= _SERVERS - {turns[zlib.crc32(case.encode()) % len(turns)]}
        for engine in needless & by_engine.keys():
            by_engine[engine].add_marker(pytest.mark.nightly)


def _engine_of(item):
    params = getattr(getattr(item, "callspec", None), "params", {})
    return next((params[name] for name in _ENGINE_ARGUMENTS if isinstance(params.get(name), str)), None)
