"""A trial: the new release boots several times on the upgraded store, and no boot harms it."""

from typing import Annotated

from harness.api import CellContext, Codes, Flag, InputError, Options, Section, SectionRow, Trial, TrialReport

CODES = Codes("restarts", errors=["refused", "harmed"])


class RestartsOptions(Options):
    restarts: Annotated[int, Flag("Boot the upgraded store this many times more.", "N")] = 0


class RestartsTrial(Trial):
    name = "restarts"
    codes = CODES
    covers = "restarts"
    Options = RestartsOptions

    def is_asked_for(self, options: RestartsOptions) -> bool:
        return options.restarts > 0

    def run(self, context: CellContext, options: RestartsOptions) -> TrialReport:
        if not context.step_names("boot"):
            raise InputError("--restarts needs a subject that has `boot`.")
        findings, rows = [], []
        with context.clone(context.upgraded) as copy:
            for number in range(1, options.restarts + 1):
                boot = context.run("boot", copy)
                if not boot.served:
                    rows.append(SectionRow(str(number), "refused", "fail"))
                    findings.append(CODES.finding("refused", None, f"in restart {number}, {boot.problem}"))
                    break
                rows.append(SectionRow(str(number), "served", "pass"))
            for found in context.judge(context.upgraded, copy):
                if found.code in ("rows.lost", "rows.changed"):
                    findings.append(CODES.finding("harmed", found.table, found.message, object=found.object))
        served = sum(row.tone == "pass" for row in rows)
        section = Section("Restarts", f"{served} of {options.restarts} served", ("Restart", "Outcome"), tuple(rows))
        return TrialReport(findings, section=section, data={"served": served})
