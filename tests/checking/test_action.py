"""The shell steps of action.yml, run as a runner would run them, against a stand-in for GitHub."""

import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest
import yaml
from support.github import TOKEN, GitHub
from support.lab import ROOT
from support.manual import blocks
from support.projects import BIN

from harness.servers import conda

ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
CUSTOMER = "CREATE TABLE customer (id integer PRIMARY KEY, name text, fax text)"
BASE = "release/$(touch${IFS}ran);'1"  # git allows it


@dataclass
class Ended:
    status: int
    log: str
    outputs: dict

    @property
    def commands(self):
        """The lines that a runner would obey."""
        obeyed, resume = [], None
        for line in map(str.strip, self.log.splitlines()):
            if resume:
                resume = None if line == resume else resume
            elif line.startswith("::stop-commands::"):
                resume = f"::{line.rpartition('::')[2]}::"
            elif line.startswith("::") or "##[" in line:
                obeyed.append(line)
        assert resume is None
        return obeyed


def evaluated(text, context):
    """GitHub's expressions, as far as the action uses them."""

    def term(words):
        return not term(words[1:]) if words.startswith("!") else context.get(words, "")

    def value(found):
        if " && " in found[1]:
            return "true" if all(map(term, found[1].split(" && "))) else ""
        return str(next(filter(None, map(term, found[1].split(" || "))), ""))

    return re.sub(r"\$\{\{ (.*?) \}\}", value, text)


def run_action(branch, github, variables=(), **inputs):
    context = {"github.token": TOKEN, "steps.python.outputs.python-path": sys.executable}
    given = {name: evaluated(about["default"], context) for name, about in ACTION["inputs"].items()}
    given |= {"program": str(BIN / "upgrade-harness"), **inputs}
    context |= {f"inputs.{name}": value for name, value in given.items()}
    job = branch.environment(**github.variables(), GITHUB_BASE_REF=BASE, GITHUB_ACTION_PATH=str(ROOT))
    job |= {"RUNNER_TEMP": str(github.folder), "GITHUB_OUTPUT": str(github.folder / "output"), **dict(variables)}
    status, log = 0, ""
    for step in ACTION["runs"]["steps"]:
        condition = step.get("if", "true")
        if "run" not in step or not evaluated(condition, context) or (status and "cancelled()" not in condition):
            continue
        (github.folder / "output").write_text("")
        ended = subprocess.run(
            [step["shell"], "--noprofile", "--norc", "-eo", "pipefail", "-c", evaluated(step["run"], context)],
            cwd=branch.folder / evaluated(step.get("working-directory", "."), context),
            env=job | {name: evaluated(value, context) for name, value in step["env"].items()},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        status, log = status or ended.returncode, log + ended.stdout
        for line in (github.folder / "output").read_text().splitlines():
            name, _, value = line.partition("=")
            context[f"steps.{step['id']}.outputs.{name}"] = value
    assert TOKEN not in log
    return Ended(status, log, {name: evaluated(about["value"], context) for name, about in ACTION["outputs"].items()})


@pytest.fixture
def github(tmp_path):
    (tmp_path / "the runner").mkdir()
    with GitHub(tmp_path / "the runner") as standing_in:
        yield standing_in


@pytest.fixture
def project(branch):
    branch.scripts(CUSTOMER)
    branch.ship()
    branch.git("update-ref", f"refs/remotes/origin/{BASE}", "main")
    return branch


def test_a_loss_fails_the_job_and_the_lines_in_its_comment_mend_it(project, github):
    seen = github.folder / "seen"
    project.append("migrate.py", f"import os\nopen({str(seen)!r}, 'a').write(repr(dict(os.environ)))")
    project.write("migrations/2.sql", "ALTER TABLE customer DROP COLUMN fax")
    failed = run_action(project, github, {"GITHUB_TOKEN": TOKEN, "GH_TOKEN": TOKEN})
    (comment,) = github.comments
    assert (failed.status, failed.commands) == (1, []), failed.log
    assert f"the merge base with origin/{BASE}" in failed.log
    assert "## FAIL" in comment["body"]
    assert "### Error: `rows.column-dropped` in `customer`" in comment["body"]
    assert "No models were compared." in comment["body"]
    assert Path(failed.outputs["report"], "measurement.html").exists()
    assert "DATABASE_URL" in seen.read_text()
    assert [word for word in (TOKEN, "GITHUB_OUTPUT", "GITHUB_STEP_SUMMARY") if word in seen.read_text()] == []

    project.append("upgrade-harness.toml", re.search("```toml\n(.*?)```", comment["body"], re.S)[1])
    passed = run_action(project, github)
    assert (passed.status, len(github.comments), "## PASS" in comment["body"]) == (0, 1, True), passed.log
    assert not (project.folder / "ran").exists()


def test_on_a_fork_the_summary_has_the_result_and_the_branch_gives_the_runner_no_command(project, github):
    github.can_write = False
    project.append("migrate.py", "raise SystemExit('\\n::error::from the branch\\n::add-mask::FAIL')")
    ended = run_action(project, github)
    assert (ended.status, github.comments, "::error::from the branch" in ended.log) == (1, [], True), ended.log
    assert [line.split("::")[1] for line in ended.commands] == ["warning"]
    assert github.summary.read_text().startswith("## FAIL")


@pytest.mark.nightly
@pytest.mark.parametrize(
    ("args", "says"),
    [
        ("--locks\n--base '$(touch ran); `touch ran` *'", "Unknown base '$(touch ran); `touch ran` *'"),
        ("--no-such-flag", "No such option"),
        ("--upgrade 'unclosed", "quote"),
    ],
)
def test_a_check_that_cannot_start_fails_the_job_and_says_why(project, github, args, says):
    ended = run_action(project, github, args=args, title="$(touch ran)")
    (comment,) = github.comments
    assert (ended.status, ended.commands, says in comment["body"]) == (2, [], True), ended.log
    assert "## NO VERDICT: database upgrade of `$(touch ran)`" in comment["body"]
    assert not (project.folder / "ran").exists()


def test_it_runs_no_branch_with_the_secrets_of_its_target(project, github):
    ended = run_action(project, github, {"GITHUB_EVENT_NAME": "pull_request_target"})
    assert (ended.status, "Use pull_request." in ended.log, ended.outputs["report"]) == (2, True, "")


@pytest.mark.nightly
def test_it_installs_itself_apart_from_the_project(project, github):
    project.write("migrations/2.sql", "ALTER TABLE customer ADD COLUMN mail text")
    ended = run_action(project, github, program="")
    assert (ended.status, "## PASS" in github.comments[0]["body"]) == (0, True), ended.log
    assert (github.folder / "upgrade-harness/bin/upgrade-harness").exists()


def test_the_manual_uses_it_as_actionlint_reads_it(branch):
    assert [step["id"] for step in ACTION["runs"]["steps"] if "${{" in step.get("run", "")] == []
    workflow = blocks("ci.md", "yaml")[0].replace("OWNER/upgrade-harness@COMMIT", "./action")
    branch.git("init", "-q")
    branch.write("action/action.yml", (ROOT / "action.yml").read_text())
    branch.write(".github/workflows/upgrade.yml", workflow + "        with: { args: --locks }\n")
    actionlint = conda.install(["actionlint"], "1") / "actionlint"
    done = subprocess.run([actionlint], cwd=branch.folder, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "")
