"""What it costs to have the harness installed in a project that does not use it.

python -m benchmarks.startup
"""

import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.measuring import Ratio, command, medians, show

ROUNDS = 21


def ratios(project: Path) -> Iterator[Ratio]:
    (project / "test_nothing.py").write_text("def test_nothing(): pass")
    (project / "pyproject.toml").write_text('[project]\nname = "other"')

    def pytest(*flags: str) -> float:
        """No other plugin is loaded, for each would make ours look cheaper."""
        return command(sys.executable, "-m", "pytest", *flags, folder=project, PYTEST_DISABLE_PLUGIN_AUTOLOAD="1")

    ours, least = medians(ROUNDS, lambda: pytest("-p", "harness.plugin"), pytest)
    yield Ratio("An empty pytest run with the plugin", ours, "without it", least, 1.05)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        show(ratios(Path(folder)))
