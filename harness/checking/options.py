"""The options that `check` has beside those of `run`."""

from harness.options import Option

CHECK_OPTIONS = (
    Option("base", "base", "The old release. Default: the merge base with the remote's default branch.", "REF"),
    Option("tool", "tool", "Where a project has several: a tool's name, or the file that shows it.", "NAME|FILE"),
)
OF_THE_TOOL = "tool"  # stands for the command of a --downgrade that has none
