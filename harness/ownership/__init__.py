"""The bundled subject: ObjectStack's organization-ownership ceremony, rebuilt for rehearsal."""

from pathlib import Path

_HERE = Path(__file__).parent

# The suite file, and the folder that holds `fixtures`: this one in a wheel, the repository in a checkout.
SUITE = (_HERE / "suite.toml", _HERE if (_HERE / "fixtures").is_dir() else _HERE.parent.parent)
