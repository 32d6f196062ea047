"""Be asked before each of a step's chosen system calls, through Linux's seccomp notifications.

A filter passes to every thread and child, whatever the language, and needs no rights and no tracer.
"""

import fcntl
import logging
import os
import platform
import re
import select
import socket
import struct
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from harness.engines.tap.observer import StoppedError

logger = logging.getLogger(__name__)

_NAMES = ("seccomp", "fcntl", "pwrite", "fsync", "fsync", "ftruncate", "exit", "unlinkat", "renameat", "renameat")
_MACHINES = {  # the audit code, and each call's number
    "x86_64": (0xC000003E, dict(zip((317, 72, 18, 74, 75, 77, 231, 263, 264, 316), _NAMES, strict=True))),
    "aarch64": (0xC00000B7, dict(zip((277, 25, 68, 82, 83, 46, 94, 35, 38, 276), _NAMES, strict=True))),
}
_MACHINES["x86_64"][1].update({87: "unlink", 82: "rename"})
_PATH_ARGUMENT = {"unlink": 0, "unlinkat": 1, "rename": 1, "renameat": 3}  # of a rename, the new name
_SET_LOCK = (6, 7, 37, 38)
_OLDEST_KERNEL = (5, 8)

_LOAD, _JUMP_IF, _RETURN = 0x20, 0x15, 0x06
_ALLOW, _NOTIFY = 0x7FFF0000, 0x7FC00000
_RECEIVE, _SEND, _CONTINUE = 0xC0502100, 0xC0182101, 1
_NOTICE = struct.Struct("QIIiIQ6Q")
_DOOR = "tap"


@dataclass(frozen=True)
class Call:
    """Its thread waits while we look."""

    name: str
    thread: int
    arguments: tuple[int, ...]

    @property
    def file(self) -> str:
        """The name, without its folder."""
        if self.name in _PATH_ARGUMENT:
            path = os.fsdecode(self.memory(_PATH_ARGUMENT[self.name], 4096).partition(b"\0")[0])
        else:
            path = "" if self.name == "exit" else os.readlink(f"/proc/{self.thread}/fd/{self.arguments[0]}")  # noqa: PTH115
        return path.rpartition("/")[2]

    def memory(self, argument: int, size: int) -> bytes:
        with Path(f"/proc/{self.thread}/mem").open("rb", buffering=0) as memory:
            return os.pread(memory.fileno(), size, self.arguments[argument])


def is_possible() -> bool:
    release = tuple(map(int, re.findall(r"\d+", platform.release())[:2]))
    return sys.platform == "linux" and platform.machine() in _MACHINES and release >= _OLDEST_KERNEL


@contextmanager
def supervised(folder: Path, see: Callable[[Call], None], blind: Callable[[], None]) -> Iterator[dict[str, object]]:
    """Gives the launcher's orders. `blind` is called if a step cannot be filtered, or not be looked into."""
    audit, names = _MACHINES[platform.machine()]
    numbers = {name: number for number, name in names.items()}
    with ExitStack() as stack:
        door = stack.enter_context(socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM))
        near = os.open(folder, os.O_RDONLY)
        stack.callback(os.close, near)
        door.bind(f"/proc/self/fd/{near}/{_DOOR}")  # its real path may be too long for a socket
        wake, waker = map(stack.enter_context, socket.socketpair())
        listeners = stack.enter_context(ExitStack())
        thread = threading.Thread(target=_serve, args=(door, wake, listeners, see, blind), daemon=True)
        thread.start()
        stack.callback(thread.join)
        stack.callback(waker.send, b".")
        program = _program(
            audit, [n for n, name in names.items() if name not in ("seccomp", "fcntl")], numbers["fcntl"]
        )
        yield {"call": numbers["seccomp"], "program": program.hex(), "folder": str(folder), "door": _DOOR}


def _program(audit: int, calls: list[int], fcntl_call: int) -> bytes:
    """In classic BPF: notify for these calls, and for fcntl when it sets a lock."""
    lines: list[tuple[int, int, int | None, int | None]] = [  # a jump is to _NOTIFY, to _ALLOW or to the next line
        (_LOAD, 4, None, None),
        (_JUMP_IF, audit, None, _ALLOW),
        (_LOAD, 0, None, None),
        *((_JUMP_IF, call, _NOTIFY, None) for call in calls),
        (_JUMP_IF, fcntl_call, None, _ALLOW),
        (_LOAD, 24, None, None),
        *((_JUMP_IF, command, _NOTIFY, None) for command in _SET_LOCK),
        (_RETURN, _ALLOW, None, None),
        (_RETURN, _NOTIFY, None, None),
    ]
    places = {_ALLOW: len(lines) - 2, _NOTIFY: len(lines) - 1}
    return b"".join(
        struct.pack("HBBI", code, *(places[target] - here - 1 if target else 0 for target in jumps), value)
        for here, (code, value, *jumps) in enumerate(lines)
    )


def _serve(
    door: socket.socket, wake: socket.socket, kept: ExitStack, see: Callable[[Call], None], blind: Callable[[], None]
) -> None:
    ready = select.poll()
    for source in (door, wake):
        ready.register(source, select.POLLIN)
    with suppress(StoppedError):  # the call is never answered
        while True:
            events = dict(ready.poll())
            if events.pop(door.fileno(), 0):
                if not (listeners := socket.recv_fds(door, 1, 1)[1]):
                    blind()
                for listener in listeners:
                    kept.callback(os.close, listener)
                    ready.register(listener, select.POLLIN)
            elif wake.fileno() in events:
                return
            for listener, event in events.items():
                if listener == wake.fileno():
                    continue
                if event & select.POLLIN:
                    _answer(listener, see, blind)
                else:
                    ready.unregister(listener)


def _answer(listener: int, see: Callable[[Call], None], blind: Callable[[], None]) -> None:
    notice = bytearray(_NOTICE.size)
    with suppress(FileNotFoundError, InterruptedError):  # the caller has died, or was called away by a signal
        fcntl.ioctl(listener, _RECEIVE, notice)
        serial, thread, _, number, _, _, *arguments = _NOTICE.unpack(notice)
        try:
            see(Call(_MACHINES[platform.machine()][1][number], thread, tuple(arguments)))
        except PermissionError:
            blind()
        except (OSError, OverflowError, struct.error) as error:
            logger.debug("A system call has bad arguments, as the kernel will now tell its caller: %s", error)
        fcntl.ioctl(listener, _SEND, struct.pack("QqiI", serial, 0, 0, _CONTINUE))
