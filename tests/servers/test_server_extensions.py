"""A store or a suite that names an extension gets a server that has it, or the way to one."""

import gzip

import pytest

from harness.errors import HarnessError, InputError
from harness.run.server_pool import ServerPool
from harness.servers.needs import Needs
from harness.stores import extensions
from harness.stores.store import load_store
from harness.suite.loading import load

TABLE = "CREATE TABLE place (id integer PRIMARY KEY);\n"


def store_of(lab, text, name="dump.sql"):
    return load_store(lab.write(name, text), ["postgres"])


def test_extensions_are_found_however_they_are_written(lab):
    text = (
        'create  extension\n  if not exists "uuid-ossp"; CREATE EXTENSION Vector;\r\n'
        "-- CREATE EXTENSION postgis;\nCOMMENT ON EXTENSION hstore IS '';\n"
    )
    store = store_of(lab, gzip.compress(text.encode()), "dump.sql.gz")
    assert extensions.extensions_of([store], "postgres") == ("uuid-ossp", "vector")
    assert extensions.extensions_of([store], "mysql") == ()


def test_only_the_start_of_a_large_dump_is_searched(lab, monkeypatch):
    monkeypatch.setattr(extensions, "SEARCHED", 1000)
    store = store_of(lab, "CREATE EXTENSION citext;\n" + "-- rows\n" * 50_000 + "CREATE EXTENSION hstore;\n")
    assert extensions.extensions_of([store], "postgres") == ("citext",)


def test_an_extension_that_comes_with_the_server_needs_no_other(lab):
    needs = Needs(extensions=("citext",), likely_extensions=("pgcrypto",))
    assert lab.shared.server("postgres", needs).admin == lab.shared.server("postgres").admin


def test_a_named_server_that_lacks_an_extension_gets_the_way_out(lab, monkeypatch):
    url = lab.shared.server("postgres").admin.url
    monkeypatch.setenv("HARNESS_POSTGRES_URL", url.render_as_string(hide_password=False))
    with ServerPool() as scratch:
        with pytest.raises(HarnessError, match=r"extension unheard_of, which the server lacks\. Install it on the"):
            scratch.server("postgres", Needs(extensions=("unheard_of",)))
        with pytest.raises(HarnessError, match=r"lacks the extension unheard_of.*HARNESS_POSTGRES_URL") as raised:
            scratch.restore(store_of(lab, f"CREATE EXTENSION unheard_of;\n{TABLE}"), "postgres", superuser=False)
        assert raised.value.exit_status == 3
        only_mentioned = store_of(lab, f"/* CREATE EXTENSION unheard_of; */\n{TABLE}", "mentioned.sql")
        assert list(lab.catalog(scratch.restore(only_mentioned, "postgres", superuser=False)).tables) == ["place"]


@pytest.mark.parametrize(
    ("keys", "says"),
    [
        ('extensions = ["../x"]', "no extension's name"),
        ('images = { sqlite = "x" }', "needs no server"),
        ('images = { postgres = "two words" }', "no image's name"),
    ],
)
def test_a_bad_name_is_refused(lab, keys, says):
    suite = lab.suite("sqlite", TABLE, "")
    suite.write_text(f"{keys}\n{suite.read_text()}")
    with pytest.raises(InputError, match=says):
        load({}, lab.folder)


@pytest.mark.nightly
def test_what_a_store_and_a_suite_name_is_installed(lab):
    old = (
        "CREATE EXTENSION IF NOT EXISTS postgis WITH SCHEMA public;\n/* CREATE EXTENSION unheard_of; */\n"
        "CREATE TABLE place (id integer PRIMARY KEY, spot geometry(Point, 3857));\n"
        "INSERT INTO place VALUES (1, ST_Transform(ST_SetSRID(ST_MakePoint(8, 50), 4326), 3857));\n"
    )
    suite = lab.suite("postgres", old, "CREATE EXTENSION vector;\nALTER TABLE place ADD looks vector(3);")
    suite.write_text(f'extensions = ["pgvector"]\nsuperuser = true\n{suite.read_text()}')
    result = lab.cli("run", HARNESS_SERVERS="conda")
    assert result.returncode == 0, result.stdout


@pytest.mark.nightly
def test_binaries_that_lack_an_extension_are_passed_over_and_the_error_names_the_way_out(lab, monkeypatch):
    monkeypatch.delenv("HARNESS_POSTGRES_URL", raising=False)
    monkeypatch.setenv("DOCKER_HOST", f"unix://{lab.folder}/no-daemon")
    scratch = lab.enter_context(ServerPool())
    store = store_of(lab, "CREATE EXTENSION vector;\nCREATE TABLE place (looks vector(3));\n")
    assert list(lab.catalog(scratch.restore(store, "postgres", superuser=False)).tables) == ["place"]
    with pytest.raises(HarnessError, match=r"(?s)local: its server lacks the extension unheard_of.*images = "):
        scratch.server("postgres", Needs(extensions=("unheard_of",)))


@pytest.mark.nightly
def test_a_live_database_with_postgis_is_recorded_and_checked_on_a_server_that_has_it(lab, monkeypatch):
    monkeypatch.delenv("HARNESS_POSTGRES_URL", raising=False)
    scratch = lab.enter_context(ServerPool("conda"))
    text = "CREATE EXTENSION postgis;\nCREATE TABLE place (spot geometry);\nINSERT INTO place VALUES ('POINT(1 2)');\n"
    live = scratch.restore(store_of(lab, text), "postgres", superuser=False)
    result = lab.cli("record", live.placeholders()["url"], "--out", "store", HARNESS_SERVERS="conda")
    assert result.returncode == 0, result.stderr
    assert "place" in lab.cli("measure", "store", HARNESS_SERVERS="conda").stdout
