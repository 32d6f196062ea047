"""The commands of the tutorial and of the concepts, as they are printed, give what those pages show."""

import os
import re
import shutil
import subprocess

import pytest
from support.lab import ROOT
from support.projects import ACTIVATED

PAGE = (ROOT / "docs/tutorial.md").read_text()
GIT_USER = {f"GIT_{role}_{part}": "test" for role in ("AUTHOR", "COMMITTER") for part in ("NAME", "EMAIL")}


def is_excerpt(shown, printed):
    """A line of three dots stands for any lines."""
    return re.search(".*".join(map(re.escape, shown.split("...\n"))), printed, re.S)


def follow(page, folder, environment):
    """In one shell. Each block of commands has the block after it as its output, if that is text."""
    blocks = re.findall(r"```(sh|text)\n(.*?)```", page, re.S)
    steps = [
        (commands, after if kind_after == "text" else "")
        for (kind, commands), (kind_after, after) in zip(blocks, [*blocks[1:], ("", "")], strict=True)
        if kind == "sh"
    ]
    script = "trap 'echo \"[exit $?]\"' ERR\n" + "echo '[next]'\n".join(commands for commands, _ in steps)
    environment = environment | GIT_USER | {"GIT_CONFIG_GLOBAL": os.devnull}
    result = subprocess.run(
        ["bash", "-c", script], cwd=folder, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )
    for (commands, shown), printed in zip(steps, result.stdout.split("[next]\n"), strict=True):
        assert is_excerpt(shown, printed), commands + printed
        assert re.findall(r"\[exit (\d+)\]", printed) == ["1"] * shown.startswith("FAIL"), commands + printed
    return result.stdout


def test_on_sqlite_with_the_harness_installed(lab):
    shop = shutil.copytree(ROOT / "examples/tutorial", lab.folder / "shop")
    printed = follow(PAGE[PAGE.index("Give the sample") : PAGE.index("## 6.")], shop, lab.environment(PATH=ACTIVATED))
    assert (shop / "reports/latest/measurement.json").exists()
    assert "full_name" not in (shop / "app.db").read_text(errors="ignore")
    opening = re.search(r"\$ upgrade-harness check\n(.*?)```", (ROOT / "README.md").read_text(), re.S)
    assert is_excerpt(opening[1], printed)


def test_the_example_of_the_concepts(lab):
    follow((ROOT / "docs/concepts.md").read_text(), lab.folder, lab.environment(PATH=ACTIVATED))


@pytest.mark.nightly
def test_all_of_it_from_a_clone(lab):
    clone = shutil.copytree(ROOT, lab.folder / "clone", ignore=shutil.ignore_patterns(".*", "build"))
    environment = lab.environment("postgres", "mysql", PATH=ACTIVATED)
    follow(PAGE, clone, environment)
    shop = lab.folder / "shop"
    tests = subprocess.run([shop / ".venv/bin/pytest"], cwd=shop, env=environment, capture_output=True, text=True)
    assert "3 passed" in tests.stdout
