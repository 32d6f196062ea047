"""The process that runs every step, command or callable, each in a process group of its own.

It reads one request a line and answers each with one line. An empty line kills the running step, and so does the
end of its input, which comes if the harness is killed. It imports next to nothing, so that a callable starts clean.
It may run in the subject's own Python, so it keeps to what Python 3.9 has.
"""

from __future__ import annotations

import ctypes
import gc
import json
import os
import runpy
import selectors
import signal
import sys
import time
import traceback
from contextlib import suppress
from functools import reduce
from importlib import import_module
from pathlib import Path
from typing import Any, BinaryIO, NoReturn

MAX_OUTPUT = 64 * 2**20

_PR_SET_CHILD_SUBREAPER, _PR_SET_NO_NEW_PRIVS = 36, 38
_SET_FILTER, _NEW_LISTENER, _UNINTERRUPTED = 1, 8, 32  # the last needs Linux 5.19


def main() -> None:
    requests, answers = os.fdopen(os.dup(0), "rb", buffering=0), os.fdopen(os.dup(1), "w")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    if sys.platform == "linux":  # a daemon that leaves the step's group becomes our child, and is found
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1)
    own_folder = str(Path(__file__).resolve().parent)
    sys.path[:] = [str(Path.cwd()), *(entry for entry in sys.path if entry != own_folder)]
    for module in sys.argv[1:]:
        import_module(module)
    gc.freeze()  # or a step's first collection would copy every page that it shares with us
    while line := requests.readline():
        if line.strip():
            with suppress(BrokenPipeError):  # the harness has gone, and our input is at its end too
                print(json.dumps(_run(json.loads(line), requests, answers.fileno())), file=answers, flush=True)


class _Step:
    """A step's process, which leads its own group."""

    def __init__(self, pid: int) -> None:
        self._pid = pid
        self._status: int | None = None

    def has_exited(self) -> bool:
        """Its group is killed at once, before its id can pass to another process."""
        if self._status is None:
            reaped, status = os.waitpid(self._pid, os.WNOHANG)
            if reaped:
                self._status = status
                self._kill_group()
        return self._status is not None

    def end(self) -> int:
        if self._status is None:
            self._kill_group()
            self._status = os.waitpid(self._pid, 0)[1]
        while orphans := _children():
            for orphan in orphans:
                os.kill(orphan, signal.SIGKILL)
                os.waitpid(orphan, 0)
        return os.waitstatus_to_exitcode(self._status)

    def _kill_group(self) -> None:
        with suppress(ProcessLookupError, PermissionError):  # it has no live member
            os.killpg(self._pid, signal.SIGKILL)


def _run(request: dict[str, Any], requests: BinaryIO, answers: int) -> dict[str, Any]:
    (out, child_out), (err, child_err), (why, child_why) = os.pipe(), os.pipe(), os.pipe()
    pid = os.fork()
    if pid == 0:
        for descriptor in (out, err, why, requests.fileno(), answers):
            os.close(descriptor)
        _become(request, child_out, child_err, child_why)
    for descriptor in (child_out, child_err, child_why):
        os.close(descriptor)
    step = _Step(pid)
    try:
        with os.fdopen(why) as reason:
            unstarted = reason.read()
        ended = "unstarted" if unstarted else _follow(step, request, out, err, requests)
    finally:
        status = step.end()
        os.close(out)
        os.close(err)
    return {"status": None if ended else status, "ended": ended, "detail": unstarted}


def _follow(step: _Step, request: dict[str, Any], out: int, err: int, requests: BinaryIO) -> str | None:
    """Copy the step's output until it exits. Returns why we must end it, if we must."""
    deadline, written = time.monotonic() + request["timeout"], 0
    with (
        selectors.DefaultSelector() as selector,
        Path(request["output"]).open("wb") as output,
        Path(request["stdout"]).open("wb") as stdout,
    ):
        for source in (out, err, requests.fileno()):
            selector.register(source, selectors.EVENT_READ)
        while True:
            # A child of the step may hold the pipes open, so their end is no sign of the step's.
            exited = step.has_exited()
            has_pipes = len(selector.get_map()) > 1
            pause = 0.05 if has_pipes else 0.002
            ready = selector.select(0 if exited else pause)
            for key, _ in ready:
                if key.fd not in (out, err):
                    return "killed"
                if not (chunk := os.read(key.fd, 2**20)):
                    selector.unregister(key.fd)
                written += output.write(chunk)
                if key.fd == out:
                    stdout.write(chunk)
            if exited and not ready:
                return None
            if written > MAX_OUTPUT:
                return "flood"
            if time.monotonic() > deadline:
                return "timeout"


def _children() -> list[int]:
    try:
        os.waitpid(-1, os.WNOHANG)
    except ChildProcessError:  # there are none, as nearly always
        return []
    found = []
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):  # that process has ended
            if int(stat.read_bytes().rpartition(b")")[2].split()[1]) == os.getpid():
                found.append(int(stat.parent.name))
    return found


def _become(request: dict[str, Any], out: int, err: int, why: int) -> NoReturn:
    status = 127
    try:
        os.setsid()
        os.dup2(out, 1)
        os.dup2(err, 2)
        if request["filter"]:
            _filter(**request["filter"])
        if request["call"]:
            os.close(why)
            status = _call(request["call"], request["words"], request["environment"])
        else:
            signal.signal(signal.SIGPIPE, signal.SIG_DFL)
            os.execvpe(request["words"][0], request["words"], request["environment"])
    except (OSError, ValueError) as error:
        os.write(why, str(getattr(error, "strerror", None) or error).encode())
    finally:
        os._exit(status)


def _filter(call: int, program: str, folder: str, door: str) -> None:
    """Make chosen system calls wait for the harness, and send it their listener, or nothing if we may not."""
    import socket
    import struct

    library, code = ctypes.CDLL(None), ctypes.create_string_buffer(bytes.fromhex(program))
    described = struct.pack("HP", len(code) // 8, ctypes.addressof(code))
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as harness:
        near = os.open(folder, os.O_RDONLY)
        harness.connect(f"/proc/self/fd/{near}/{door}")
        os.close(near)
        library.prctl(_PR_SET_NO_NEW_PRIVS, *map(ctypes.c_ulong, (1, 0, 0, 0)))
        for flags in (_NEW_LISTENER | _UNINTERRUPTED, _NEW_LISTENER):
            if (listener := library.syscall(*map(ctypes.c_long, (call, _SET_FILTER, flags)), described)) >= 0:
                socket.send_fds(harness, [b"."], [listener])
                os.close(listener)
                return
        harness.send(b".")


def _call(target: str, arguments: list[str], environment: dict[str, str]) -> int:
    """None and True are success, False is 1, an int is the status, and a dict is printed as JSON."""
    try:
        os.environ.clear()
        os.environ.update(environment)
        time.tzset()
        sys.path[1:1] = filter(None, environment.get("PYTHONPATH", "").split(os.pathsep))
        sys.argv = [target, *arguments]
        if startup := environment.get("HARNESS_STARTUP"):
            runpy.run_path(startup)
        module, _, name = target.partition(":")
        function: Any = reduce(getattr, name.split("."), import_module(module))
        result = function(*arguments)
        if hasattr(result, "__await__"):
            result = import_module("asyncio").run(result)
        if isinstance(result, dict):
            print(json.dumps(result, default=str))
        if isinstance(result, int) and not isinstance(result, bool):
            return _status(result)
        return 1 if result is False else 0
    except SystemExit as stop:
        if stop.code is None or isinstance(stop.code, int):
            return _status(stop.code or 0)
        print(stop.code, file=sys.stderr)
        return 1
    except BaseException:
        traceback.print_exc()
        return 1
    finally:  # we run unbuffered, but the function may have put streams of its own in place
        sys.stdout.flush()
        sys.stderr.flush()


def _status(number: int) -> int:
    return number if 0 <= number <= 255 else 1


if __name__ == "__main__":
    main()
