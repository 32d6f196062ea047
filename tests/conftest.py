import pytest
from support.lab import ENGINES, Lab


@pytest.fixture(params=ENGINES)
def engine(request):
    return request.param


@pytest.fixture(params=["postgres", "mysql"])
def server_engine(request):
    return request.param


@pytest.fixture
def lab(pool, tmp_path):
    with Lab(pool, tmp_path) as made:
        yield made


@pytest.fixture(scope="session")
def bundled_run(pytestconfig):
    """The plugin's, which runs the scenarios."""
    return pytestconfig.pluginmanager.get_plugin("upgrade-harness-suite").run


@pytest.fixture(scope="session")
def pool(bundled_run):
    return bundled_run.pool
