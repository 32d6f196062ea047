"""The `[check]` table of a suite file."""

import shlex
from typing import Annotated, Any

from pydantic import AfterValidator

from harness.suite.declarations import Acceptance, Text
from harness.validation import Model, OneOrMore


def _splits(command: str) -> str:
    try:
        shlex.split(command)
    except ValueError as error:
        raise ValueError(f"cannot split the command into words: {error}") from None
    return command


class CheckKeys(Model):
    """What `upgrade-harness check` needs beyond the subject. `run` reads none of it."""

    tool: Text | None = None
    prepare: OneOrMore[Annotated[Text, AfterValidator(_splits)]] = []  # installs the base's dependencies in its copy
    install: Any = None  # steps, as in the subject, that build the base's schema in an empty database
    models: Any = None  # steps that bring a fresh install to the models
    accept: list[Acceptance] = []  # for the base's store, whichever branch added them
