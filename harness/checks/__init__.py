"""One module a check: snapshots in, findings out."""
