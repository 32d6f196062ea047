"""One check and one trial for upgrade-harness."""
