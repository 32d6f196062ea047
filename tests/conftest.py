import pytest
from support.lab import ENGINES, Lab


@pytest.fixture(params=ENGINES)
def engine(request):
    return request.param


@pytest.fixture(params=["postgres", "mysql"])
def server_engine(request):
    return request.param


@pytest.fixture
def lab(pytestconfig, tmp_path, monkeypatch):
    """Borrows the servers that the plugin runs for the scenarios."""
    shared = pytestconfig.pluginmanager.get_plugin("upgrade-harness-suite").bench
    with Lab(shared, tmp_path, monkeypatch) as made:
        yield made
