"""The comment on a pull request, read back by a Markdown parser, and posted to a stand-in for GitHub."""

import tomllib
from dataclasses import replace

import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from support.github import HEAD, TOKEN, GitHub, person
from support.runs import LOST, all_text, cell, run, unavailable

from harness.cli.comment import comment as command
from harness.errors import InputError
from harness.report import comment, files
from harness.results import Finding, Section

DROP = '[[drop]]\ntable = "customer"\ncolumns = "fax"'
DROPPED = Finding("rows.column-dropped", "error", "customer", "column fax is gone", suggestion=DROP, database="crm")
WITNESS, RULE = "INSERT INTO t (a) VALUES (NULL);", '{ table = "t", column = "a", null = false },'
STOPPED = Finding("upgrade.failed", "error", "t", "it failed", generated=True, witness=WITNESS, rule=RULE)
LOCKED = Finding("locks.scan", "advice", "t", "writers wait\nThe statement is: ALTER TABLE t\nAdd it as NOT VALID.")
PASSED, FAILED = run(cell()), run(cell(findings=[LOST]))


def parsed(text):
    return MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(text)


def code_in(text, language):
    return [token.content.strip() for token in parsed(text) if token.info == language]


def outside_code(text):
    tokens = [each for token in parsed(text) for each in token.children or [token]]
    return [(token.type, token.content) for token in tokens if token.type not in ("fence", "code_inline")]


def of_a_branch(**changes):
    data = {"base": "b" * 40, "changes_nothing": False, "models": "the models were compared", "unfilled": {}}
    return run(cell("base", trials={"check": Section("Branch", "against main", data=data | changes)}))


def test_the_verdict_leads_and_each_finding_has_its_evidence_and_its_fix():
    text = comment.render(run(cell(findings=[LOCKED, DROPPED, STOPPED]), cell("v2", findings=[DROPPED])))
    assert [line for line in text.splitlines() if line.startswith("#")] == [
        "## FAIL: database upgrade",
        "### Error: `rows.column-dropped` in `customer`, database `crm`",
        "### Error: `upgrade.failed` in `t`",
        "### Advice: `locks.scan` in `t`",
        "### Not checked",
    ]
    assert (code_in(text, "toml"), code_in(text, "sql")) == ([DROP, RULE], [WITNESS])
    assert LOCKED.message in code_in(text, "text")
    assert text.count("In 1 of 2 cells: `v1-single-sqlite`") == 2


def test_what_no_declaration_can_say_gets_an_acceptance_for_its_own_cells():
    (lines,) = code_in(comment.render(run(cell(findings=[LOST]), cell("v2"))), "toml")
    (accept,) = tomllib.loads(lines)["accept"]
    assert accept == {"code": "rows.lost", "table": "orders", "cells": {"store": "v1"}, "reason": "TODO"}


@pytest.mark.parametrize(
    ("measurement", "verdict", "says"),
    [
        (run(cell(findings=[replace(LOST, accepted="Meant.")])), "PASS", "Declared or accepted: rows.lost"),
        (run(cell(), findings=(LOST,)), "FAIL", LOST.message),
        (run(unavailable()), "NO VERDICT", "No server could be had."),
        (run(cell(), incomplete=True), "NO VERDICT", "the run was cut short"),
        (of_a_branch(changes_nothing=True), "PASS", "The branch changes nothing in the database."),
    ],
)
def test_the_verdict_is_the_exit_status(measurement, verdict, says):
    text = comment.render(measurement)
    assert (text.startswith(f"## {verdict}: "), says in text) == (True, True)


def test_it_says_what_was_not_checked():
    gaps = of_a_branch(models="no models were compared", unfilled={"audit": "a check"})
    empty = replace(gaps.cells[0], findings=(Finding("coverage.untested", "note", "audit", "It held no rows."),))
    said = comment.render(replace(gaps, cells=(empty,))).partition("### Not checked")[2]
    for words in ("crashes; races", "held no rows: audit", "could be made for audit", "No models", "are generated"):
        assert words in said
    assert "models" not in comment.render(of_a_branch())


def with_text(text):
    found = Finding("rows.lost", "error", text, text, suggestion=text, witness=text, rule=text, database=text)
    measurement = all_text(text)
    named = replace(measurement.cells[0], findings=(*measurement.cells[0].findings, found))
    return "\n".join(
        [comment.render(replace(measurement, cells=(named, cell())), text), comment.never_started(text, text)]
    )


MARKUP = ["`", "```", "`" * 300, "~~~", "\n", "\n\n", "\r", "    ", "\\", "@team", "#1", "</details>", "<!--", "-->"]
MARKUP += ["<img src=x>", "[a](b)", "## PASS", "::error::", "\x1b[2J", "\u2028", "\udc80", "顧" * 1500]


@settings(max_examples=25, deadline=None)
@given(st.lists(st.sampled_from(MARKUP), min_size=1, max_size=6).map("".join))
def test_text_from_the_branch_changes_nothing_outside_code(text):
    assert outside_code(with_text(text)) == outside_code(with_text("plain"))


@pytest.fixture
def github(tmp_path, monkeypatch):
    with GitHub(tmp_path) as standing_in:
        for name, value in (standing_in.variables() | {"GITHUB_TOKEN": TOKEN}).items():
            monkeypatch.setenv(name, value)
        yield standing_in


def post(github, measurement, *flags):
    files.write_unfinished(measurement, github.folder / "report")
    result = CliRunner().invoke(command, [str(github.folder / "report"), "--post", *flags], catch_exceptions=False)
    assert (result.exit_code, TOKEN in result.output) == (0, False)
    return result.output


def verdicts(github):
    return [each["body"].partition("## ")[2].partition(":")[0] for each in github.comments]


@pytest.mark.parametrize("is_personal", [False, True])
def test_one_comment_is_kept_up_to_date_among_many(github, is_personal):
    if is_personal:
        github.user = person("releases")
    for number in range(200):
        github.add(f"Remark {number}", None if number == 3 else person("reader"))
    assert (post(github, FAILED), verdicts(github)[200:]) == ("Added a comment.\n", ["FAIL"])
    assert (post(github, PASSED), verdicts(github)[200:]) == ("Updated the comment.\n", ["PASS"])
    assert f"For commit {HEAD}, from [this run]({github.url}/shop/app/actions/runs/42)" in github.comments[-1]["body"]


def test_a_copy_of_the_comment_by_someone_else_is_left_alone(github):
    post(github, PASSED)
    github.comments[0]["user"] = person("reader")
    post(github, FAILED)
    assert verdicts(github) == ["PASS", "FAIL"]


def test_each_title_has_its_own_comment(github):
    for measurement, title in ((PASSED, "api"), (PASSED, "jobs -->"), (FAILED, "api")):
        post(github, measurement, "--title", title)
    assert verdicts(github) == ["FAIL", "PASS"]


def test_a_slow_run_of_an_older_commit_does_not_replace_a_newer_verdict(github):
    post(github, FAILED)
    github.head = "c" * 40
    assert ("newer commit" in post(github, PASSED), verdicts(github)) == (True, ["FAIL"])


def test_a_branch_that_changes_nothing_gets_no_comment_but_loses_an_old_failure(github):
    idle = of_a_branch(changes_nothing=True)
    post(github, idle)
    assert (verdicts(github), "changes nothing" in github.summary.read_text()) == ([], True)
    post(github, FAILED)
    post(github, idle)
    assert verdicts(github) == ["PASS"]


@pytest.mark.parametrize(
    ("trouble", "says"),
    [
        ({"can_write": False}, "answered 403. A fork's token can only read"),
        ({"always": (502, {"message": TOKEN})}, "answered 502"),
        ({"always": (200, b"<html>")}, "no usable answer"),
    ],
)
def test_with_no_comment_the_summary_has_the_result(github, trouble, says):
    vars(github).update(trouble)
    printed = post(github, FAILED)
    assert (printed.startswith("::warning::"), says in printed, github.comments) == (True, True, [])
    assert github.summary.read_text() == comment.render(FAILED)


@pytest.mark.parametrize("lacking", ["pull request", "token"])
def test_github_is_not_asked_without(github, monkeypatch, lacking):
    if lacking == "token":
        monkeypatch.setenv("GITHUB_TOKEN", "")
    else:
        github.event.write_text('{"ref": "refs/heads/main"}')
    post(github, FAILED)
    assert (github.requests, github.summary.read_text()) == ([], comment.render(FAILED))


def test_the_token_follows_no_redirect_and_enters_no_comment(github, tmp_path):
    post(github, run(cell(findings=[replace(LOST, message=f"it printed {TOKEN}")])))
    assert "it printed ***" in github.comments[0]["body"]
    (tmp_path / "other").mkdir()
    with GitHub(tmp_path / "other") as other:
        github.always = (301, {}, ("Location", f"{other.url}/moved"))
        post(github, FAILED)
    assert other.requests == [("GET", "/moved", None)]


@pytest.mark.parametrize("word", ["long ", "顧😀"])
def test_a_huge_run_fits_and_keeps_its_verdict_its_errors_and_its_gaps(github, word):
    many = [replace(STOPPED, table=f"t{n}", message=word * 1500, witness=word * 1500) for n in range(100)]
    post(github, run(cell(findings=[LOCKED, LOST, *many], notices=(word * 9000,))))
    (body,) = [each["body"] for each in github.comments]
    left_out = 102 - body.count("### Error")
    assert len(body.encode()) <= 65_536
    assert (LOST.message in body, "### Advice" in body) == (True, False)
    outside = [content for _, content in outside_code(body)]
    assert {"FAIL: database upgrade", f"No room for {left_out} more findings.", "Not checked"} <= set(outside)


@pytest.mark.parametrize(
    ("name", "value", "says"),
    [("GITHUB_API_URL", None, "GITHUB_API_URL is not set"), ("GITHUB_TOKEN", f"{TOKEN}\nx", "Give the token alone")],
)
def test_a_job_that_is_set_up_wrongly_is_told_so(github, monkeypatch, name, value, says):
    monkeypatch.delenv(name)
    if value:
        monkeypatch.setenv(name, value)
    with pytest.raises(InputError, match=says) as raised:
        post(github, FAILED)
    assert (TOKEN in str(raised.value), github.requests) == (False, [])
