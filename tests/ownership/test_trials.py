"""The ceremony survives a kill and a rival. This is a sample: the nightly workflow tries every point of every cell."""

import pytest
from support.lab import codes

from harness.trials import race


@pytest.mark.nightly
def test_the_ceremony_survives_some_kills_and_a_race(lab, engine, monkeypatch):
    monkeypatch.setattr(race, "ROUNDS_A_STEP", 1)
    trials = {"crash": True, "race": True, "budget": 2, "seed": 1, "jobs": 1}
    (run,) = lab.cells(suite="ownership", stores=["fixture-17.4.0"], postures=["single"], engines=[engine], **trials)
    assert run.result.verdict == "pass"
    assert [point.outcome for point in run.result.crash.tried] == ["recovered"] * 2
    assert run.result.race.method != "timed"
    assert {code for code in codes(run.result) if code.startswith(("crash", "race"))} <= {"race.loser-failed"}
