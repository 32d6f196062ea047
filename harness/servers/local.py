"""Run a server from binaries on this machine, on loopback, in a folder of its own."""

import ctypes
import json
import logging
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

from harness.engines import Database, DatabaseError, Engine, database_at, get_engine
from harness.engines.host import is_scratch_name
from harness.engines.server_host import ServerHost
from harness.engines.server_spec import Command, LocalServerSpec
from harness.errors import InputError, UnavailableError
from harness.servers.account import can_reach, hand_over, unprivileged
from harness.servers.blank import BlankData
from harness.servers.conda import cache_folder
from harness.servers.folder import SHARED_TEMP, remove_folder
from harness.servers.running import Running, ServerStoppedError, wait_for

logger = logging.getLogger(__name__)

_PR_SET_PDEATHSIG = 1
_LAST_LINES = 6


def local_spec_of(engine: Engine) -> LocalServerSpec:
    if not isinstance(engine.server_spec, LocalServerSpec):
        raise UnavailableError(f"a {engine.name} server does not run from local binaries.")
    return engine.server_spec


def is_version(found: str, wanted: str) -> bool:
    return not wanted or f"{found}.".startswith(f"{wanted}.")


def find(spec: LocalServerSpec, version: str, cached: Path | None) -> Path:
    """The folder of the first binaries of that version: on PATH, where packages put them, or in the cache."""
    folders = sorted(spec.packaged_folders(), reverse=True)
    if on_path := shutil.which(spec.program):
        folders.insert(0, Path(on_path).resolve().parent)
    if cached:
        folders.append(cached)
    if not spec.packages:
        folders.append(unpacked_folder(spec))
    others = []
    for folder in dict.fromkeys(folders):
        if found := spec.version_in(banner_of(folder / spec.program, **unprivileged())):
            if is_version(found, version) and int(found.partition(".")[0]) >= spec.oldest_major:
                return folder
            others.append(found)
    wanted = f"{spec.program} {version}".strip()
    seen = f" (found {', '.join(others)})" if others else ""
    raise UnavailableError(f"no {wanted} on PATH or in the cache{seen}.")


def unpacked_folder(spec: LocalServerSpec) -> Path:
    """Where the cache may hold the programs of a server that conda-forge lacks."""
    return cache_folder() / "servers" / spec.image / "bin"


def banner_of(program: Path, **account: Any) -> str:
    """What `program --version` prints, or nothing if it does not run."""
    command = [str(program.absolute()), "--version"]
    try:
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, cwd="/", **account)
    except OSError as error:
        logger.debug("Passing over %s: %s", program, error)
        return ""
    return str(done.stdout)


@contextmanager
def started(
    engine: Engine, programs: Path, password: str, name: str, keep: bool, settings: Mapping[str, str] | None = None
) -> Iterator[Running]:
    """`settings` are server-wide ones."""
    spec, settings = local_spec_of(engine), settings or {}
    flags = spec.flags(settings)
    temp = Path(tempfile.gettempdir())
    if not can_reach(temp):
        temp = SHARED_TEMP
    folder = temp / (f"{name}-kept" if keep else name)
    folder.mkdir(mode=0o700)
    logger.debug("Starting %s in %s", programs / spec.program, folder)
    with ExitStack() as removal:
        removal.callback(remove_folder, folder)
        (folder / "secret").write_text(spec.secret(password))
        hand_over(folder / "secret")
        hand_over(folder)
        _initialise(engine, programs, folder, settings)
        if keep:
            kept = {"format": 1, "engine": engine.name, "programs": str(programs), "password": password, "flags": flags}
            (folder / "kept.json").write_text(json.dumps(kept))
        with _serving(engine, programs, folder, password, keep, flags) as running:
            try:
                yield running
            finally:
                if keep and _may_hold_kept_databases(running.admin, folder):
                    removal.pop_all()


def _may_hold_kept_databases(admin: Database, folder: Path) -> bool:
    host = admin.engine.host("", folder, admin.url, "")
    assert isinstance(host, ServerHost)
    try:
        with admin.connect() as session:
            return any(map(is_scratch_name, host.databases(session)))
    except DatabaseError as error:
        logger.debug("Keeping %s, whose server does not answer: %s", folder, error)
        return True


def _initialise(engine: Engine, programs: Path, folder: Path, settings: Mapping[str, str]) -> None:
    spec = local_spec_of(engine)
    flags = spec.setting_rules.data_flags(settings) if spec.setting_rules else []
    blank = None
    if spec.is_blank_until_served and not flags:
        blank = BlankData(spec, programs, banner_of(programs / spec.program, **unprivileged()))
        if blank.unpack(folder / "data"):
            return
    with _process([*spec.initialise(programs, folder), *flags], folder, signal.SIGKILL) as initialiser:
        for module in ("sqlalchemy", engine.module):  # they are slow to import, and are needed next
            import_module(module)
        if initialiser.wait():
            raise ServerStoppedError(f"it could not create a data directory: {_end_of_log(initialiser, folder)}")
    if blank:
        blank.keep(folder / "data")


@contextmanager
def reopened(folder: Path) -> Iterator[tuple[Database, Path]]:
    """The server that --keep left in a folder, and the folder of its programs."""
    try:
        kept = json.loads((folder / "kept.json").read_text())
    except (OSError, ValueError):
        raise InputError(f"{folder} is not a server that --keep left.") from None
    engine, programs, flags = get_engine(kept["engine"]), Path(kept["programs"]), kept.get("flags", [])
    with _serving(engine, programs, folder.resolve(), kept["password"], keep=True, flags=flags) as running:
        yield running.admin, programs


@contextmanager
def _serving(
    engine: Engine, programs: Path, folder: Path, password: str, keep: bool, flags: Sequence[str]
) -> Iterator[Running]:
    spec = local_spec_of(engine)
    stop = spec.stop_cleanly if keep else spec.stop_at_once
    # Another program can take the port between our choice and the server's bind.
    for tries_left in (2, 1, 0):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        admin = database_at(spec.admin_url("127.0.0.1", port, password))
        with _process([*spec.serve(programs, folder, port), *flags], folder, stop) as server:
            end_of_log = partial(_end_of_log, server, folder)
            try:
                wait_for(admin, end_of_log)
            except UnavailableError as error:
                if tries_left and "already in use" in str(error):
                    logger.debug("The port %s was taken, so another is tried", port)
                    continue
                raise
            yield Running(admin, disposable=not keep, folder=folder, end_of_log=end_of_log)
            return


@contextmanager
def _process(command: Command, folder: Path, stop: signal.Signals) -> Iterator[subprocess.Popen[bytes]]:
    options: dict[str, Any] = unprivileged()
    if sys.platform == "linux":  # even if we are killed outright, the server goes
        prctl = ctypes.CDLL(None).prctl
        options["preexec_fn"] = lambda: prctl(_PR_SET_PDEATHSIG, int(stop))
    with (folder / "log").open("w") as log:
        process = subprocess.Popen(
            command,
            cwd=folder,
            env={"PATH": os.defpath, "LC_ALL": "C", "HOME": str(folder)},
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
            **options,
        )
    try:
        yield process
    finally:
        if process.poll() is None:
            try:
                os.killpg(process.pid, stop)
            except (ProcessLookupError, PermissionError) as error:  # macOS gives the second for one that has just ended
                logger.debug("The server ended before it was stopped: %s", error)
        process.wait()


def _end_of_log(process: subprocess.Popen[bytes], folder: Path) -> str | None:
    """The end of its log, once it has stopped."""
    if process.poll() is None:
        return None
    try:
        lines = (folder / "log").read_text(errors="replace").splitlines()
    except OSError as error:
        lines = [f"Its log cannot be read: {error.strerror}."]
    words = " ".join(" ".join(lines[-_LAST_LINES:]).split())[-800:]
    if process.returncode < 0:
        return f"{words} (It was killed by signal {-process.returncode}.)"
    return words
