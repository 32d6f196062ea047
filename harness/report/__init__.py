"""Results in, text out: the terminal, Markdown and JSON."""
