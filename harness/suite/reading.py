"""Find the suite file, and read it with the suite that it extends and with the flags applied."""

from collections.abc import Mapping
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any

from harness.errors import InputError, unknown
from harness.extensions import all_options
from harness.suite.intent import Intent
from harness.suite.model import Suite, with_added_keys
from harness.validation import read_toml, validate

SUITE_FILE = "upgrade-harness.toml"
_SUITES = "upgrade_harness.suites"


def suite_file(options: Mapping[str, Any], start: Path) -> tuple[dict[str, Any], Path | None, Path]:
    if "config" in options and "suite" in options:
        raise InputError("Give --config or --suite, not both.")
    if "suite" in options:
        file, folder = _installed(options["suite"])
        return read_toml(file), file, folder
    if "config" in options:
        file = start / options["config"]
        if (data := _table_in(file)) is None:
            raise InputError(f"{file} has no [tool.upgrade-harness] table.")
        return data, file, file.parent
    if "stores" in options and "upgrade" in options:
        return {}, None, start
    for file in (start / SUITE_FILE, start / "pyproject.toml"):
        if file.exists() and (data := _table_in(file)) is not None:
            return data, file, start
    raise InputError(
        f"There is no {SUITE_FILE} here, and no [tool.upgrade-harness] in a pyproject.toml. "
        "Give --store and --upgrade, or --config FILE, or try --suite ownership. "
        "`upgrade-harness init` writes a suite file."
    )


def suite_of(data: dict[str, Any], options: Mapping[str, Any], origin: object) -> Suite:
    """With the flags applied."""
    return validate(with_added_keys(), _overridden(data, options), origin)


def inherited_counts(suite: Suite, data: Mapping[str, Any]) -> dict[str, int]:
    """A suite that extends another, with its own stores, postures or upgrade, does not answer for that one's claims."""
    if not suite.extends or not ({"stores", "postures"} & data.keys() or "upgrade" in data.get("subject", ())):
        return {}
    return {
        name: len(declarations) - len(data.get(Intent.model_fields[name].alias or name, ()))
        for name, declarations in suite.declarations().items()
    }


def shipped_scenarios(name: str) -> Path:
    """Where an installed suite keeps the scenarios that hold of any store, if it has some."""
    return _installed(name)[0].with_name("scenarios.py")


def _table_in(file: Path) -> dict[str, Any] | None:
    data = read_toml(file)
    table = data.get("tool", {}).get("upgrade-harness") if isinstance(data.get("tool"), dict) else None
    if isinstance(table, dict):
        return table
    return None if file.name == "pyproject.toml" else data


def _installed(name: str) -> tuple[Path, Path]:
    """A suite's file, and the folder from which its paths start."""
    installed = entry_points(group=_SUITES)
    if name not in installed.names:
        raise unknown("suite", name, sorted(installed.names))
    file, folder = installed[name].load()
    return file, folder


def _package_of(suite: str) -> str | None:
    package = entry_points(group=_SUITES)[suite].dist
    return f"{suite}, from {package.name} {package.version}" if package else None


def _overridden(data: dict[str, Any], options: Mapping[str, Any]) -> dict[str, Any]:
    """A table of the wrong type is left for validation to name."""
    if "suite" in options and "upgrade" not in options and isinstance(data.get("subject"), dict):
        data["subject"].setdefault("version", _package_of(options["suite"]))
    if isinstance(data.get("extends"), str):
        data = _extended(data, *_installed(data["extends"]))
    for option in all_options():
        if option.suite_key and option.keyword in options:
            name, _, key = option.suite_key.rpartition(".")
            table = data.setdefault(name, {}) if name else data
            if isinstance(table, dict):
                table[key] = options[option.keyword]
    return data


def _extended(data: dict[str, Any], file: Path, folder: Path) -> dict[str, Any]:
    """Declarations are added to the other suite's, and so is a `subject` with no upgrade. Other keys replace."""
    base = read_toml(file)
    stores = base.get("stores", [])
    base["stores"] = [str(folder / path) for path in ([stores] if isinstance(stores, str) else stores)] or None
    for key, value in data.items():
        is_declaration = isinstance(value, list) and all(isinstance(entry, dict) for entry in value)
        if is_declaration:
            base[key] = [*value, *base.get(key, [])]
        elif key == "subject" and isinstance(value, dict) and "upgrade" not in value:
            base[key] = base[key] | value
        else:
            base[key] = value
    return base
