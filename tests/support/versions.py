"""Cases whose SQL only newer servers take."""

import pytest

SINCE = {"postgres": {"NULLS NOT DISTINCT": 15, "UNLOGGED SEQUENCE": 15}}


def is_beyond_the_server(lab, engine, sql):
    """If so, the server is seen to refuse it, so that no case is passed over where it could run."""
    needed = max((major for words, major in SINCE.get(engine, {}).items() if words in sql), default=0)
    if not needed or int(lab.shared.server(engine).version.partition(".")[0]) >= needed:
        return False
    with pytest.raises(Exception, match="syntax"):
        lab.database(engine, sql)
    return True
