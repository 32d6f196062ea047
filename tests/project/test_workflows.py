"""Our workflows, and the one that users copy."""

import re
import shlex
import subprocess

import click
import pytest
from support.lab import ROOT
from support.manual import blocks

from harness.cli import cli
from harness.servers import conda

WORKFLOWS = {path.name: path.read_text() for path in (ROOT / ".github/workflows").iterdir()}
_, GITLAB, WORKFLOWS["ci.md"] = blocks("ci.md", "yaml")


@pytest.mark.parametrize("name", WORKFLOWS)
def test_actionlint_finds_nothing(name):
    actionlint = conda.install(["actionlint"], "1") / "actionlint"
    done = subprocess.run([actionlint, "-"], input=WORKFLOWS[name], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "")


@pytest.mark.parametrize("name", ["nightly.yml", "ci.md"])
def test_their_commands_parse(name):
    text = re.sub(r"\$\{\{.*?\}\}", "1", re.sub(r"\n +--", " --", WORKFLOWS[name]))
    commands = [shlex.split(line) for line in re.findall(r"\supgrade-harness ((?:run|report) [^|\n]*)", text)]
    assert {verb for verb, *_ in commands} == {"run", "report"}
    for verb, *words in commands:
        assert cli.get_command(click.Context(cli), verb).make_context(verb, words).args == []


def test_the_command_for_gitlab_parses():
    verb, *words = shlex.split(re.search("- upgrade-harness (.*)", GITLAB)[1])
    assert cli.get_command(click.Context(cli), verb).make_context(verb, words).args == []


@pytest.mark.parametrize("name", WORKFLOWS)
def test_their_actions_run_on_node_24(name):
    oldest = {"checkout": 5, "setup-python": 6, "cache": 5, "upload-artifact": 6, "download-artifact": 7}
    used = re.findall(r"uses: actions/([\w-]+)@v(\d+)", WORKFLOWS[name])
    assert used
    assert [action for action, major in used if int(major) < oldest[action]] == []
