import pytest
from support.branches import Branch


@pytest.fixture
def branch(pool, tmp_path):
    (tmp_path / "a project").mkdir()
    with Branch(pool, tmp_path / "a project") as made:
        yield made
