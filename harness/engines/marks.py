"""How a dump shows its engine."""

Marks = tuple[str, ...]  # regular expressions that only this engine's dumps match
