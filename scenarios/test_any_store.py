"""The scenarios that hold of any store come with the suite, so that its users' stores get them too."""

from harness.ownership.scenarios import *  # noqa: F403
