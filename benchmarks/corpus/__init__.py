"""Run a public corpus of labelled PostgreSQL migrations. See docs/measurements.md."""
