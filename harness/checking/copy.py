"""A copy of the base's files, in which its migrations can run."""

import os
import re
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from harness.checking.repository import Repository

MIGRATIONS = re.compile(r"migrat|^(versions|drizzle|changelogs?|deploy)$", re.I)  # the name of a folder of them

_DEPENDENCIES = ("node_modules", "vendor", ".bundle", ".venv", "venv")
_LOCAL_FILE = re.compile(r"\.env.*|\.flaskenv|.*\.(env|py|so|ini|cfg|toml|ya?ml|json|key)")
_STARTUP = Path(__file__).parent / "startup"


@dataclass(frozen=True)
class BaseCopy:
    repository: Repository
    root: Path

    def twin_of(self, path: Path) -> Path:
        return self.root / path.relative_to(self.repository.root)

    def link_dependencies(self) -> None:
        for name in self.repository.listed("ls-files", "--others", "--directory"):
            own, twin = self.repository.root / name, self.root / name
            is_dependency = own.name in _DEPENDENCIES or os.path.lexists(own / "pyvenv.cfg")
            if is_dependency and self._has_room_for(twin):
                twin.symlink_to(own)

    def copy_local_files(self) -> None:
        """Settings and generated modules that git ignores. A database or a built migration is not among them."""
        for name in self.repository.listed("ls-files", "--others", "--ignored", "--exclude-standard", "--directory"):
            own, twin = self.repository.root / name, self.root / name
            is_local = _LOCAL_FILE.fullmatch(own.name) and not MIGRATIONS.search(Path(name).parent.name)
            if is_local and os.access(own, os.R_OK) and own.is_file() and self._has_room_for(twin):
                shutil.copy(own, twin)
                self._repoint(twin)

    def repoint_paths(self, commit: str) -> None:
        """A setting may name the work tree by its absolute path, and would lead to the branch's migrations."""
        for name in self.repository.files_with(str(self.repository.root), commit):
            self._repoint(self.root / name)

    def _repoint(self, file: Path) -> None:
        content = b"" if file.is_symlink() else file.read_bytes()
        work_tree = re.compile(rb"(?<![\w.-])" + re.escape(bytes(self.repository.root)) + rb"(?![\w.-])")
        if b"\0" not in content and work_tree.search(content):
            file.write_bytes(work_tree.sub(lambda _: bytes(self.root), content))

    def variables(self, folders: Sequence[Path], search_path: str) -> dict[str, str]:
        """They make Python import the project from here, however it is installed. `folders` may hold its packages."""
        built = [folder for folder in folders if (folder / "pyproject.toml").exists() or (folder / "setup.py").exists()]
        sources = [str(folder / "src") for folder in built if (folder / "src").is_dir()]
        return {
            "PYTHONPATH": os.pathsep.join(filter(None, [str(_STARTUP), search_path, *sources])),
            "HARNESS_WORK_TREE": str(self.repository.root),
            "HARNESS_BASE_COPY": str(self.root),
            "HARNESS_BASE_SOURCES": os.pathsep.join(map(str, built)),
        }

    def _has_room_for(self, twin: Path) -> bool:
        return twin.parent.is_dir() and twin.parent.resolve().is_relative_to(self.root) and not os.path.lexists(twin)
