"""Find the checks and trials. Ours are found as anyone's are: by entry point."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from typing import Any, ClassVar, get_args, get_origin

from harness.codes import SUITE, UPGRADE
from harness.errors import HarnessError
from harness.options import RUN_OPTIONS, Option
from harness.results import Severity
from harness.validation import Model

CHECKS, TRIALS = "upgrade_harness.checks", "upgrade_harness.trials"


@dataclass(frozen=True)
class Flag:
    """On a field of `Options`, it gives that suite key a flag and a pytest option of the same name."""

    help: str
    metavar: str = "VALUE"


class Extension:
    """What a check and a trial have in common. One instance serves all cells, so it keeps no state."""

    name: ClassVar[str]
    codes: ClassVar[Mapping[str, Severity]] = {}
    Options: ClassVar[type[Model]] = Model  # each field is a key of the suite file
    order: ClassVar[int] = 50  # the lowest runs first

    def settle(self, options: Any) -> Mapping[str, object]:
        """Values for options that were left open, such as a seed. Every process of the run gets the same ones."""
        return {}


@cache
def installed(group: str) -> list[Any]:
    points = entry_points(group=group)
    if not any(point.module.startswith("harness.") for point in points):  # or every upgrade would pass
        raise HarnessError("upgrade-harness cannot find its own checks and trials. Install it again with pip.")
    found: dict[str, Extension] = {}
    for point in points:
        extension = _load(point)
        if extension.name in found:
            raise HarnessError(f"Two entry points of {group} are named {extension.name}. Uninstall one's package.")
        found[extension.name] = extension
    return sorted(found.values(), key=lambda extension: (extension.order, extension.name))


def all_installed() -> list[Extension]:
    return [*installed(CHECKS), *installed(TRIALS)]


@cache
def known_codes() -> dict[str, Severity]:
    codes = {**UPGRADE, **SUITE}
    for extension in all_installed():
        codes.update(extension.codes)
    return codes


@cache
def added_options() -> list[Option]:
    """Extensions that give a key the same name share it."""
    options = {option.keyword: option for extension in all_installed() for option in _options_of(extension)}
    for ours in RUN_OPTIONS:
        if ours.keyword in options or ours.flag.replace("-", "_") in options:
            raise HarnessError(f"An installed check or trial has an option --{ours.flag}, as the harness has.")
    return list(options.values())


def all_options() -> list[Option]:
    return [*RUN_OPTIONS, *added_options()]


def _load(point: EntryPoint) -> Extension:
    try:
        extension: Extension = point.load()()
        if not (isinstance(extension, Extension) and extension.name):
            raise TypeError("it is no subclass of harness.api.Check or harness.api.Trial")
    except Exception as error:
        package = point.dist.name if point.dist else "its package"
        raise HarnessError(f"Cannot load {point.value}: {error}. Mend or uninstall {package}.") from error
    return extension


def _options_of(extension: Extension) -> Iterator[Option]:
    for name, field in extension.Options.model_fields.items():
        for flag in field.metadata:
            if isinstance(flag, Flag):
                kind = _kind_of(field.annotation)
                metavar = None if kind is bool else flag.metavar
                repeats = get_origin(field.annotation) is list
                yield Option(name, name.replace("_", "-"), flag.help, metavar, kind, repeats, suite_key=name)


def _kind_of(annotation: object) -> type:
    """What a flag's text is read as, seen through lists, unions and constraints."""
    for kind in (bool, int, float):
        if annotation is kind or any(_kind_of(inner) is kind for inner in get_args(annotation)):
            return kind
    return str
