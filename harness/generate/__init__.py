"""Rows for a catalog."""
