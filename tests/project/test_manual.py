"""The manual and the committed table keep up with the code."""

import json
import re
import tomllib
from dataclasses import fields

import click
import pytest
from support.lab import ROOT
from support.manual import blocks
from support.pytests import run_pytest

from harness.cli import cli
from harness.extensions import all_options, known_codes
from harness.ownership.registry import load_registry
from harness.results import Cell, CellResult, Measurement
from harness.stores.manifest import Manifest
from harness.suite.loading import load
from harness.suite.model import with_added_keys
from harness.validation import validate

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
MANUAL = "\n".join(page.read_text() for page in PAGES)
WITH_OTHER_TOML = {"README.md", "tools.md", "ownership-commands.md"}


def names_in(command):
    yield from (
        flag
        for option in command.get_params(click.Context(command))
        if isinstance(option, click.Option)
        for flag in option.opts
    )
    context = click.Context(command)
    for name in command.list_commands(context) if isinstance(command, click.Group) else ():
        yield name
        yield from names_in(command.get_command(context, name))


def test_every_command_and_flag_is_there():
    assert [name for name in names_in(cli) if not re.search(rf"[`\s\[]{name}[`\s\]]", MANUAL)] == []


def test_every_flag_of_run_has_its_twin_in_pytest(lab):
    _, printed = run_pytest(lab, "--help")
    assert [option.flag for option in all_options() if f"--harness-{option.flag}" not in printed] == []


def test_every_key_of_a_report_is_there():
    keys = [field.name for model in (Measurement, CellResult) for field in fields(model)]
    assert [key for key in keys if f"`{key}`" not in (ROOT / "docs/reports.md").read_text()] == []


@pytest.mark.parametrize("model", [with_added_keys(), Manifest])
def test_every_key_is_there(model):
    schema = model.model_json_schema()
    keys = {key for part in (schema, *schema["$defs"].values()) for key in part["properties"]}
    assert [key for key in keys if not re.search(rf'`\[*{key}\]*`|"{key}"|\b{key} =|\[{key}[.\]]', MANUAL)] == []


def test_every_finding_code_is_there_and_some_test_gives_it():
    files = [*ROOT.glob("tests/**/test_*.py"), *ROOT.glob("tests/support/*_cases.py")]
    tests = "".join(path.read_text() for path in files)
    for code in known_codes():
        family, name = code.split(".")
        kind, _, change = name.rpartition("-")
        assert f"`{code}`" in MANUAL or (f"`{family}.KIND-{change}`" in MANUAL and f"`{kind}`" in MANUAL), code
        assert code in tests or (family in ("drift", "schema") and (name in tests or f'"{kind}"' in tests)), code


def test_every_code_in_it_exists():
    families = "|".join({code.partition(".")[0] for code in known_codes()})
    named = set(re.findall(rf"`((?:{families})\.[a-z]+(?:-[a-z]+)+)`", MANUAL))
    assert named - known_codes().keys() <= {"run.bad-input"}


def test_its_tables_give_each_code_its_severity():
    rows = re.findall(r"^\| (`.*?`) \| (?:cosmetic )?(error|warning|advice|note) \|", MANUAL, re.M)
    listed = {code: severity for codes, severity in rows for code in re.findall(r"`(.*?)`", codes)}
    assert listed
    assert listed == {code: known_codes().get(code) for code in listed}


def test_its_suite_files_are_valid():
    subject = {"upgrade": [{"run": "a {url}", "name": "apply"}], "boot": "b {url}"}
    for page in {page.name for page in PAGES} - WITH_OTHER_TOML:
        for text in blocks(page, "toml"):
            assert validate(with_added_keys(), {"subject": subject, **tomllib.loads(text)}, page)


def test_its_other_examples_are_valid(tmp_path):
    assert validate(Manifest, json.loads(blocks("stores.md", "json")[0]), "stores.md")
    (tmp_path / "app.toml").write_text(blocks("ownership-commands.md", "toml")[0])
    assert "app_order" in load_registry(tmp_path / "app.toml").tables


@pytest.mark.parametrize(
    "page", [*PAGES, *ROOT.glob("examples/*/README.md")], ids=lambda page: str(page.relative_to(ROOT))
)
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


def test_the_readme_lists_every_page():
    contents = (ROOT / "README.md").read_text().partition("## Manual")[2]
    assert set(re.findall(r"\(docs/(.*?)\)", contents)) == {page.name for page in PAGES[1:]}


def test_the_pages_that_the_source_names_exist():
    sources = [path for ending in ("py", "toml", "jinja") for path in (ROOT / "harness").rglob(f"*.{ending}")]
    named = {page for path in sources for page in re.findall(r"docs/[\w-]+\.md", path.read_text())}
    assert named
    assert [page for page in named if not (ROOT / page).exists()] == []


def test_the_readmes_rows_are_those_of_the_committed_table():
    def rows(text, separator):
        heading, *lines = (re.split(separator, line.strip("| ")) for line in text.splitlines())
        return [dict(zip(heading, line, strict=True)) for line in lines]

    shown = re.search(r"```text\n(.*?)```", (ROOT / "README.md").read_text(), re.S)[1]
    committed = re.search(r"^\| store .*?\n\n", (ROOT / "reports/measurement.md").read_text(), re.S | re.M)[0]
    for row in rows(shown, r" {2,}"):
        assert any(row.items() <= whole.items() for whole in rows(committed.strip(), r" *\| *")), row


def test_the_committed_table_has_every_cell_and_all_pass():
    cells = json.loads((ROOT / "reports/measurement.json").read_text())["cells"]
    listed = [Cell(cell["store"], cell["posture"], cell["engine"]) for cell in cells]
    assert listed == load({"suite": "ownership"}, ROOT).cells
    assert {cell["verdict"] for cell in cells} == {"pass"}
