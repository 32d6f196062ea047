"""Run a server as an ordinary user: PostgreSQL refuses root, and no server needs it."""

import os
import pwd
import stat
from pathlib import Path
from typing import Any


def unprivileged() -> dict[str, Any]:
    """Arguments for `subprocess`."""
    if os.geteuid() != 0:
        return {}
    nobody = pwd.getpwnam("nobody")
    return {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}


def hand_over(path: Path) -> None:
    if account := unprivileged():
        os.chown(path, account["user"], account["group"])


def can_reach(path: Path) -> bool:
    """Whether the server's user can get to a path. Root's home is usually closed to it."""
    if not unprivileged():
        return True
    folders = (folder for folder in (path.resolve(), *path.resolve().parents) if folder.exists())
    return all(folder.stat().st_mode & stat.S_IXOTH for folder in folders)
