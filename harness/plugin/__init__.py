"""The pytest plugin. pytest loads it in every project, so until it finds a suite it imports next to nothing."""

from collections.abc import Iterable

import pytest

from harness.options import RUN_OPTIONS, Option

PREFIX = "--harness-"


def pytest_addoption(parser: pytest.Parser) -> None:
    _add(parser, [*RUN_OPTIONS, Option("verbose", "verbose", "Log what the harness does.")])
    parser.addini("harness_suite", "an installed suite to run when no option names one")
    parser.addini("harness_engines", "the engines that must run", type="args")


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(parser: pytest.Parser, args: list[str]) -> None:
    """Checks and trials are slow to import, so their options exist only when they may be wanted."""
    if any(word.startswith(PREFIX) or word in ("-h", "--help") for word in args):
        from harness.errors import HarnessError
        from harness.extensions import added_options

        try:
            _add(parser, added_options())
        except HarnessError as error:
            raise pytest.UsageError(str(error)) from None


def pytest_configure(config: pytest.Config) -> None:
    if not config.getoption("help") and _has_suite(config):
        from harness.plugin.suite import SuitePlugin

        config.pluginmanager.register(SuitePlugin(config), "upgrade-harness-suite")


def destination(option: Option) -> str:
    """Its attribute on `config.option`."""
    return f"harness_{option.flag.replace('-', '_')}"


def _add(parser: pytest.Parser, options: Iterable[Option]) -> None:
    group = parser.getgroup("upgrade-harness")
    for option in options:
        flag, text = PREFIX + option.flag, option.help.replace("%", "%%")
        if option.metavar is None:
            group.addoption(flag, action="store_true", help=text)
        else:
            action = "append" if option.repeats else "store"
            group.addoption(flag, action=action, type=option.type, metavar=option.metavar, help=text)


def _has_suite(config: pytest.Config) -> bool:
    if any(config.getoption(f"harness_{flag}") for flag in ("config", "suite", "upgrade")):
        return True
    if config.getini("harness_suite") or (config.rootpath / "upgrade-harness.toml").is_file():
        return True
    project = config.rootpath / "pyproject.toml"
    if not project.is_file() or b"upgrade-harness" not in project.read_bytes():
        return False
    import json
    import tomllib

    raw = project.read_bytes()
    try:
        return "upgrade-harness" in tomllib.loads(raw.decode(json.detect_encoding(raw))).get("tool", {})
    except ValueError:  # loading the suite will say what is wrong
        return b"[tool.upgrade-harness" in raw
