"""What the cells of one run share."""

from harness.results import Cell
from harness.run.needs import needs_of
from harness.run.server_pool import ServerPool
from harness.run.subject import SubjectRunner
from harness.servers.needs import Needs
from harness.stores.store import with_databases
from harness.suite.loading import Matrix


class Resources:
    def __init__(self, matrix: Matrix, pool: ServerPool) -> None:
        self.matrix, self.suite, self.pool, self.folder = matrix, matrix.suite, pool, pool.folder
        self.subject = SubjectRunner(matrix.suite, matrix.folder, pool.folder.path)
        self.stores = {name: with_databases(store, self.suite.databases) for name, store in matrix.stores.items()}
        self._needs: dict[tuple[str, str], Needs] = {}

    def needs(self, cell: Cell) -> Needs:
        key = cell.engine, cell.posture
        if key not in self._needs:
            self._needs[key] = needs_of(self.suite, self.stores.values(), cell)
        return self._needs[key]

    def stop(self, reason: str) -> None:
        """No cell starts after this, in any of the run's processes."""
        (self.folder.path / "stopped").write_text(reason)

    @property
    def reason_to_stop(self) -> str | None:
        note = self.folder.path / "stopped"
        if not note.exists():
            return None
        return note.read_text() or "the run was stopped"
