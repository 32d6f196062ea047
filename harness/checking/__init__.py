"""`upgrade-harness check`: a verdict on a branch, with no suite file and no store."""
