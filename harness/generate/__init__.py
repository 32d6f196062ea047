"""Make rows that a database admits, from its catalog and its own rows. See docs/generating.md."""

from harness.generate.generator import Generator
from harness.generate.rows import DEFAULT, Insertion, Row, as_sql
from harness.generate.rules import Guidance, Rule

__all__ = ["DEFAULT", "Generator", "Guidance", "Insertion", "Row", "Rule", "as_sql"]
