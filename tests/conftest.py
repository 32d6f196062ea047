import pytest
from support import by_day, on_mariadb
from support.lab import ENGINES, Lab


@pytest.hookimpl(trylast=True)
def pytest_generate_tests(metafunc):
    on_mariadb.add_twin(metafunc)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    items[:] = [item for item in items if not on_mariadb.is_needless_twin(item)]
    by_day.leave_twins_to_the_night(items)


@pytest.fixture(params=ENGINES)
def engine(request):
    return request.param


@pytest.fixture(params=["postgres", "mysql"])
def server_engine(request):
    return request.param


@pytest.fixture
def lab(pool, tmp_path, request):
    with Lab(pool, tmp_path, for_mysql=getattr(request, "param", "mysql")) as made:
        yield made
    assert made.for_mysql == "mysql" or made.has_stood_in, "this test reached MySQL without the lab"


@pytest.fixture(scope="session")
def bundled_run(pytestconfig):
    """The plugin's, which runs the scenarios."""
    return pytestconfig.pluginmanager.get_plugin("upgrade-harness-suite").run


@pytest.fixture(scope="session")
def pool(bundled_run):
    return bundled_run.pool
