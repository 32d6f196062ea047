"""The schemas under schemas/, judged by a validator that does not know the models."""

import json
import runpy
import tomllib

import pytest
from jsonschema import Draft202012Validator
from support.lab import FIXTURES, ROOT
from support.manual import blocks
from support.runs import TRIALS, cell, run, unavailable

from harness.report import files
from harness.suite.loading import load

SUBJECT = {"subject": {"upgrade": "a {url}"}}


def problems(name, data):
    schema = json.loads((ROOT / f"schemas/{name}.schema.json").read_text())
    return [error.message for error in Draft202012Validator(schema).iter_errors(data)]


def test_the_committed_ones_are_current():
    made = runpy.run_path(ROOT / "schemas/generate.py")["schemas"]()
    assert {path.name: path.read_text() for path in (ROOT / "schemas").glob("*.json")} == made, "Run `make schemas`."
    for text in made.values():
        Draft202012Validator.check_schema(json.loads(text))


def test_our_own_files_are_valid():
    for path in [ROOT / "harness/ownership/suite.toml", *ROOT.glob("examples/*/upgrade-harness.toml")]:
        assert problems("suite", tomllib.loads(path.read_text())) == [], path
    for text in blocks("suites.md", "toml"):
        assert problems("suite", SUBJECT | tomllib.loads(text)) == [], text
    for path in FIXTURES.glob("*/manifest.json"):
        assert problems("manifest", json.loads(path.read_text())) == [], path
    shard = load({"suite": "ownership", "shard": "1/2"}, ROOT).shard
    assert problems("report", json.loads(files.as_json(run(cell(**TRIALS), unavailable(), shard=shard)))) == []
    assert problems("report", json.loads((ROOT / "reports/measurement.json").read_text())) == []


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("suite", {}),
        ("suite", SUBJECT | {"store": "a"}),
        ("suite", {"subject": {"upgrade": [{"run": 1}]}}),
        ("suite", SUBJECT | {"accept": [{"code": "rows.lost"}]}),
        ("manifest", {"format": 1, "dumps": {"sqlite": {"source": "found"}}}),
        ("report", {"format": 2, "cells": []}),
        ("report", json.loads(files.as_json(run(cell(verdict="fine"))))),
    ],
)
def test_a_mistake_is_not(name, data):
    assert problems(name, data)
