"""on_database.cjs, with a second scratch database or a listener of the test's own in the place of a real one."""

import socket
import subprocess

import pytest
from support import tool_installs

from harness.tools import FOLDER

CREATE = '"CREATE TABLE reached (a integer)"'


def node(lab, database, program):
    lab.write("program.mjs", program)
    command = ["node", FOLDER / "on_database.cjs", database.placeholders()["dsn"], "node", "program.mjs"]
    return subprocess.run(command, cwd=lab.folder, capture_output=True, text=True, timeout=120)


@pytest.mark.parametrize("address", ['PORT, "127.0.0.1"', '{ port: PORT, host: "127.0.0.1" }', '"./.s.PGSQL.5432"'])
def test_a_connection_to_another_address_is_refused_before_it_is_made(lab, address):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        address = address.replace("PORT", str(listener.getsockname()[1]))
        done = node(lab, lab.database("sqlite"), f'import net from "node:net"; net.connect({address}).end();')
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()
    assert done.returncode == 1
    assert "which is not the scratch database" in done.stderr


@pytest.mark.nightly
def test_the_driver_of_another_engine_is_stopped_with_the_way_out(lab):
    (lab.folder / "node_modules").symlink_to(tool_installs.node_modules(tool_installs.FEW))
    done = node(lab, lab.database("sqlite"), 'import pg from "pg"; new pg.Client();')
    assert "The project opens postgres, and this run is on sqlite. Give --engine postgres." in done.stderr


@pytest.mark.nightly
@pytest.mark.parametrize(
    ("engine", "package", "program"),
    [
        ("sqlite", "better-sqlite3", f"driver(PATH).exec({CREATE})"),
        ("sqlite", "sqlite3", f"new driver.Database(PATH).exec({CREATE})"),
        ("sqlite", "libsql", f"new driver(PATH).exec({CREATE})"),
        ("postgres", "pg", f"const a = new driver.Client(DSN); await a.connect(); await a.query({CREATE}); a.end()"),
        ("mysql", "mysql2/promise", f"const a = driver.createPool({{ uri: DSN }}); await a.query({CREATE}); a.end()"),
        ("mysql", "mysql2", f"const a = driver.createConnection(DSN); a.query({CREATE}, () => a.end())"),
    ],
)
def test_a_driver_opens_our_database_whichever_it_is_asked_for(lab, engine, package, program):
    (lab.folder / "node_modules").symlink_to(tool_installs.node_modules(tool_installs.ALL))
    ours, real = lab.database(engine), lab.database(engine)
    address = "const [PATH, DSN] = [{path!r}, {dsn!r}];".format(**real.placeholders())
    done = node(lab, ours, f'import driver from "{package}"; {address} {program}')
    assert (list(lab.catalog(ours).tables), list(lab.catalog(real).tables)) == (["reached"], []), done.stderr
