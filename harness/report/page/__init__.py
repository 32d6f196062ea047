"""measurement.html: one page that needs no other file and no network."""

import base64
import hashlib
from pathlib import Path

import jinja2

from harness.report import summary
from harness.report.page import view
from harness.report.text import printable
from harness.results import Measurement
from harness.wording import counted

_HERE = Path(__file__).parent


def render(measurement: Measurement) -> str:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_HERE),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["counted"] = counted
    style, script = ((_HERE / name).read_text(encoding="utf-8") for name in ("page.css", "page.js"))
    page = environment.get_template("page.html").render(
        run=measurement,
        page=view.Page(measurement),
        summary=summary,
        style=style,
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
    # Line by line, as only the few that are not plain need the slow look.
    return "".join(f"{line if line.isprintable() else printable(line)}\n" for line in page.split("\n"))
