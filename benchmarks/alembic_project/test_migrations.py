"""pytest-alembic's default suite."""

import os

import pytest
import sqlalchemy as sa
from pytest_alembic.tests import (  # noqa: F401
    test_model_definitions_match_ddl,
    test_single_head_revision,
    test_up_down_consistency,
    test_upgrade,
)


@pytest.fixture
def alembic_engine():
    engine = sa.create_engine(os.environ["APP_URL"])
    left = sa.MetaData()
    left.reflect(engine)
    left.drop_all(engine)
    return engine
