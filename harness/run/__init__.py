"""Suites, steps, cells and the matrix."""
