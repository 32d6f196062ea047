"""Run a server from binaries on this machine, on loopback, in a folder of its own."""

import ctypes
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from harness.engines import Database, Engine, database_at, get_engine
from harness.engines.recipe import Command, LocalRecipe
from harness.errors import InputError, UnavailableError
from harness.servers.account import can_reach, hand_over, unprivileged
from harness.servers.blank import BlankData
from harness.servers.folder import SHARED_TEMP
from harness.servers.running import Running, wait_for

_PR_SET_PDEATHSIG = 1


def recipe_of(engine: Engine) -> LocalRecipe:
    if not isinstance(engine.recipe, LocalRecipe):
        raise UnavailableError(f"a {engine.name} server does not run from local binaries.")
    return engine.recipe


def is_version(found: str, wanted: str) -> bool:
    return not wanted or f"{found}.".startswith(f"{wanted}.")


def find(recipe: LocalRecipe, version: str, cached: Path | None) -> Path:
    """The folder of the first binaries of that version: on PATH, where packages put them, or in the cache."""
    on_path = [Path(found).resolve().parent for found in [shutil.which(recipe.program)] if found]
    others = []
    for folder in dict.fromkeys([*on_path, *sorted(recipe.packaged_folders(), reverse=True), *filter(None, [cached])]):
        try:
            banner = _banner(folder / recipe.program)
        except OSError:
            continue
        if found := recipe.version_in(banner):
            if is_version(found, version) and int(found.partition(".")[0]) >= recipe.oldest_major:
                return folder
            others.append(found)
    seen = f" (found {', '.join(others)})" if others else ""
    raise UnavailableError(f"no {f'{recipe.program} {version}'.strip()} on PATH or in the cache{seen}.")


def _banner(program: Path) -> str:
    return str(subprocess.run([program, "--version"], capture_output=True, text=True, cwd="/", **unprivileged()).stdout)


@contextmanager
def started(engine: Engine, programs: Path, password: str, name: str, keep: bool) -> Iterator[Running]:
    recipe = recipe_of(engine)
    temp = Path(tempfile.gettempdir())
    folder = (temp if can_reach(temp) else SHARED_TEMP) / (f"{name}-kept" if keep else name)
    folder.mkdir(mode=0o700)
    with ExitStack() as removal:
        removal.callback(shutil.rmtree, folder, ignore_errors=True)
        (folder / "secret").write_text(recipe.secret(password))
        hand_over(folder / "secret")
        hand_over(folder)
        _initialise(recipe, programs, folder)
        with _serving(engine, programs, folder, password, keep) as admin:
            if keep:
                kept = {"format": 1, "engine": engine.name, "programs": str(programs), "password": password}
                (folder / "kept.json").write_text(json.dumps(kept))
                removal.pop_all()
            yield Running(admin, disposable=not keep, folder=folder)


def _initialise(recipe: LocalRecipe, programs: Path, folder: Path) -> None:
    blank = BlankData(recipe, programs, _banner(programs / recipe.program)) if recipe.is_blank_until_served else None
    if blank and blank.unpack(folder / "data"):
        return
    with _process(recipe.initialise(programs, folder), folder, signal.SIGKILL) as initialiser:
        if initialiser.wait():
            raise UnavailableError(f"could not create a data directory: {_last_words(folder)}")
    if blank:
        blank.keep(folder / "data")


@contextmanager
def reopened(folder: Path) -> Iterator[tuple[Database, Path]]:
    """The server that --keep left in a folder, and the folder of its programs."""
    try:
        kept = json.loads((folder / "kept.json").read_text())
    except (OSError, ValueError):
        raise InputError(f"{folder} is not a server that --keep left.") from None
    programs = Path(kept["programs"])
    with _serving(get_engine(kept["engine"]), programs, folder.resolve(), kept["password"], keep=True) as admin:
        yield admin, programs


@contextmanager
def _serving(engine: Engine, programs: Path, folder: Path, password: str, keep: bool) -> Iterator[Database]:
    recipe = recipe_of(engine)
    stop = recipe.stop_cleanly if keep else recipe.stop_at_once
    # Another program can take the port between our choice and the server's bind.
    for tries_left in (2, 1, 0):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        admin = database_at(recipe.admin_url("127.0.0.1", port, password))
        with _process(recipe.serve(programs, folder, port), folder, stop) as server:
            try:
                wait_for(admin, lambda: None if server.poll() is None else _last_words(folder))
            except UnavailableError as error:
                if tries_left and "already in use" in str(error):
                    continue
                raise
            yield admin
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
            os.killpg(process.pid, stop)
        process.wait()


def _last_words(folder: Path) -> str:
    return " ".join((folder / "log").read_text(errors="replace").split())[-800:]
