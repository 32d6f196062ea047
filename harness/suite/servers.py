"""What a suite asks of its servers."""

import re
from typing import Annotated

from pydantic import AfterValidator

from harness.engines import get_engine
from harness.suite.fields import EngineLabel
from harness.validation import Model, OneOrMore


def _extension(name: str) -> str:
    if not re.fullmatch(r"[\w-]+", name):
        raise ValueError(f"{name!r} is no extension's name. Write it as in CREATE EXTENSION, such as 'postgis'")
    return name


def _images(images: dict[str, str]) -> dict[str, str]:
    for label, image in images.items():
        if get_engine(label).server_spec is None:
            raise ValueError(f"{label} needs no server, so it takes no image")
        if not re.fullmatch(r"\w[\w./:@-]*", image, re.ASCII):
            raise ValueError(f"{image!r} is no image's name. Write one such as 'postgis/postgis:17-3.5'")
    return images


class ServerKeys(Model):
    """Top-level keys of the suite file."""

    extensions: OneOrMore[Annotated[str, AfterValidator(_extension)]] = []
    images: Annotated[dict[EngineLabel, str], AfterValidator(_images)] = {}
