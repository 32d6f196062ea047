"""The manual and the committed table keep up with the code."""

import json
import re
import tomllib
from dataclasses import fields

import click
import pytest
from support.lab import ROOT

from harness.checks.codes import CODES
from harness.cli import cli
from harness.ownership.registry import load_registry
from harness.results import Cell, CellResult, Measurement
from harness.run.config import Request, load
from harness.stores.manifest import Manifest
from harness.suite.model import Suite
from harness.validation import validate

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
MANUAL = "\n".join(page.read_text() for page in PAGES)


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.S)


def names_in(command):
    yield from (flag for option in command.params if isinstance(option, click.Option) for flag in option.opts)
    context = click.Context(command)
    for name in command.list_commands(context) if isinstance(command, click.Group) else ():
        yield name
        yield from names_in(command.get_command(context, name))


def test_every_command_and_flag_is_there():
    assert [name for name in names_in(cli) if not re.search(rf"[`\s\[]{name}[`\s\]]", MANUAL)] == []


def test_every_pytest_option_is_there(pytestconfig):
    options = [name.replace("_", "-") for name in vars(pytestconfig.option) if name.startswith("harness_")]
    assert "harness-shard" in options
    assert [name for name in options if not re.search(rf"`--{name}[` ]", MANUAL)] == []


def test_every_key_of_a_report_is_there():
    keys = [field.name for model in (Measurement, CellResult) for field in fields(model)]
    assert [key for key in keys if f"`{key}`" not in (ROOT / "docs/reports.md").read_text()] == []


@pytest.mark.parametrize("model", [Suite, Manifest])
def test_every_key_is_there(model):
    schema = model.model_json_schema()
    keys = {key for part in (schema, *schema["$defs"].values()) for key in part["properties"]}
    assert [key for key in keys if not re.search(rf'`\[*{key}\]*`|"{key}"|\b{key} =|\[{key}[.\]]', MANUAL)] == []


def test_every_finding_code_is_there_and_some_test_gives_it():
    tests = "".join(path.read_text() for path in (ROOT / "tests").glob("test_*.py"))
    for code in CODES:
        family, name = code.split(".")
        kind, _, change = name.rpartition("-")
        assert f"`{code}`" in MANUAL or (f"`{family}.KIND-{change}`" in MANUAL and f"`{kind}`" in MANUAL), code
        assert code in tests or (family in ("drift", "schema") and (name in tests or f'"{kind}"' in tests)), code


def test_its_examples_are_valid(tmp_path):
    subject = {"upgrade": [{"run": "a {url}", "name": "apply"}], "boot": "b {url}"}
    for text in blocks("suites.md", "toml"):
        assert validate(Suite, {"subject": subject, **tomllib.loads(text)}, "suites.md")
    assert validate(Manifest, json.loads(blocks("stores.md", "json")[0]), "stores.md")
    (tmp_path / "app.toml").write_text(blocks("ownership-commands.md", "toml")[0])
    assert "app_order" in load_registry(tmp_path / "app.toml").tables


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_its_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\(([^)#]*)(?:#([^)]*))?\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists(), target
        text = path.read_text() if anchor else ""
        headings = [
            re.sub(r"[^\w -]", "", line).strip().lower().replace(" ", "-")
            for line in re.findall(r"^#+(.*)", text, re.M)
        ]
        assert not anchor or anchor in headings, (target, anchor)


def test_the_committed_table_has_every_cell_and_all_pass():
    cells = json.loads((ROOT / "reports/measurement.json").read_text())["cells"]
    listed = [Cell(cell["store"], cell["posture"], cell["engine"]) for cell in cells]
    assert listed == load(Request(suite="ownership"), ROOT).cells
    assert {cell["verdict"] for cell in cells} == {"pass"}
