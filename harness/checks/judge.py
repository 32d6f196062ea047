"""Run every installed check."""

import logging

from harness import extensions
from harness.checks.evidence import Check, Evidence
from harness.checks.suggestions import with_suggestion
from harness.results import Finding
from harness.suite.model import Suite

logger = logging.getLogger(__name__)


def judge(evidence: Evidence, suite: Suite) -> list[Finding]:
    """The suite has the keys of every check, so it serves as each one's options."""
    checks: list[Check] = extensions.installed(extensions.CHECKS)
    findings: list[Finding] = []
    for check in checks:
        logger.debug("Running the check %s.", check.name)
        findings += check.run(evidence, suite)
    return [with_suggestion(found, evidence) for found in findings]
