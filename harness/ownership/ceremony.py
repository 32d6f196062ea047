"""Apply a plan: thirteen steps in a fixed order, a checkpoint after each, and a post-check."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

from harness.ownership import marker
from harness.ownership.deployment import Deployment
from harness.ownership.forecast import Forecast
from harness.ownership.plan import KIND, conflicts, make_plan, require_platform
from harness.ownership.steps import STEPS
from harness.ownership.steps.step import CeremonyStep, Choices, Work
from harness.ownership.terms import CEREMONY, GENERATION, TENANT, RefusalError, now


def apply(deployment: Deployment, plan: Any, choices: Choices) -> dict[str, Any]:
    """Every refusal comes before the first write."""
    require_platform(deployment)
    _require_fresh_plan(deployment, plan, choices)
    if deployment.dialect.is_busy(deployment.session, deployment.catalog.base_tables):
        raise RefusalError("database-busy", "Another session is using the database. Stop the server first.")
    require_no_collision(deployment)
    return Ceremony(deployment, choices).run()


def require_no_collision(deployment: Deployment) -> None:
    with Forecast(deployment) as forecast:
        collisions = forecast.collisions()
    if collisions:
        listed = "".join(
            f"\n  {each['table']}: {' and '.join(each['ids'])} would have {each['key']}" for each in collisions[:20]
        )
        detail = f"Once they have their owner, these rows would break a unique index:{listed}"
        raise RefusalError(
            "attribution-collision", f"{detail}\nChange or delete all but one of each. Nothing was written."
        )


def _require_fresh_plan(deployment: Deployment, plan: Any, choices: Choices) -> None:
    """Changed data does not make a plan stale, for apply works everything out again."""
    if not isinstance(plan, dict) or plan.get("kind") != KIND or plan.get("format", 1) != 1:
        raise RefusalError("plan-file-unusable", "That file is not a plan that this release reads. Plan again.")
    current = {
        "digest": ("inventoryDigest", deployment.inventory.digest),
        "posture": ("posture", deployment.posture),
        "database": ("database", deployment.session.database.label),
    }
    for name, (key, value) in current.items():
        if plan.get(key) != value:
            raise RefusalError(
                f"plan-{name}-mismatch", f"The plan's {key} is {plan.get(key)}, not {value}. Plan again."
            )
    if any(choices.values()):
        _require_planned_choices(deployment, plan, choices)


def _require_planned_choices(deployment: Deployment, plan: dict[str, Any], choices: Choices) -> None:
    for kind, groups in conflicts(deployment).items():
        planned = plan["conflicts"].get(kind, []) if isinstance(plan.get("conflicts"), dict) else []
        for chosen in choices[kind]:
            was = [group for group in planned if chosen in group]
            still = [group for group in groups if chosen in group]
            # A conflict that an earlier apply settled is gone, and the same command must work again.
            if not was or (still and still != was) or len(set(was[0]) & set(choices[kind])) > 1:
                detail = (
                    f"--{kind}-choice {chosen} is not the one choice of a conflict as the plan lists it. Plan again."
                )
                raise RefusalError("plan-conflict-mismatch", detail)


class Ceremony:
    def __init__(self, deployment: Deployment, choices: Choices) -> None:
        self.deployment, self.choices = deployment, choices
        found = marker.read(deployment) or marker.Marker()
        # A store that boots keeps booting, however this run ends.
        self.is_voluntary = found.certified
        self.details = dict(found.details)
        earlier = found.details.get("checkpoint")
        completed = None
        if isinstance(earlier, dict) and earlier.get("inventoryDigest") == deployment.inventory.digest:
            completed = earlier.get("completed")
        self.completed: dict[str, Any] = completed if isinstance(completed, dict) else {}
        self.works: list[Work] = []

    def run(self) -> dict[str, Any]:
        before = self._counts()
        steps = self.run_steps()
        complete = not self._blockers
        post = make_plan(self.deployment)["tables"] if complete else []
        left = {table["physical"]: table for table in post if table["unattributableCount"]}
        advisory = sum(table["unattributableCount"] for table in post if table["exempt"])
        undone = sum(t["attributable"] + t["leaving"] + t["dropsColumn"] + t["unattributableCount"] for t in post)
        blocking = undone - advisory if complete else self._blockers
        self._mark_the_end(blocking, advisory, complete)
        empty: dict[str, Any] = {"summary": {}, "blockers": [], "notes": []}
        return {
            "kind": "organization-ownership-report",
            "format": 1,
            "complete": complete,
            "blocking": blocking,
            "advisory": advisory,
            "steps": [empty | step for step in steps],
            "tables": self._tables(before, left),
        }

    def _mark_the_end(self, blocking: int, advisory: int, complete: bool) -> None:
        columns: dict[str, object] = {}
        if blocking == 0 or not self.is_voluntary:
            columns = {"verified_at": True if blocking == 0 else None, "blocking": blocking, "advisory": advisory}
        if complete:
            columns["applied_at"] = True
        with self.deployment.session.transaction():
            self._mark(columns)

    def _tables(self, before: Mapping[str, tuple[int, int]], left: Mapping[str, Any]) -> list[dict[str, Any]]:
        """`left` has the plan's entry for each table in which rows stay without an owner."""
        after = self._counts()
        attributed, deleted = Counter[str](), Counter[str]()
        for work in self.works:
            attributed += work.attributed
            deleted += work.removed
        return [
            {
                "object": name,
                "before": _rows(*before[name]),
                "after": _rows(*after[name]),
                "attributed": attributed[name],
                "deleted": deleted[name],
                "remaining": left[name]["unattributable"] if name in left else [],
                "remainingCount": left[name]["unattributableCount"] if name in left else 0,
            }
            for name in before
        ]

    def run_steps(self) -> list[dict[str, Any]]:
        reports: list[dict[str, Any]] = []
        for step in STEPS:
            if self._blockers:
                reports.append({"step": step.name, "status": "not-reached"})
            else:
                reports.append(self._step(step))
        return reports

    @property
    def _blockers(self) -> int:
        return sum(len(work.blockers) for work in self.works)

    def _step(self, step: CeremonyStep) -> dict[str, Any]:
        work, was_done = Work(self.deployment, self.choices), step.name in self.completed
        self.works.append(work)
        # A step's writes and its checkpoint commit together, where the engine allows it.
        with self.deployment.atomic_ddl() if step.is_ddl else self.deployment.session.transaction():
            run = step.again if was_done else step.run
            if run:
                run(work)
            summary = {name: count for name, count in work.summary.items() if count}
            if not work.blockers and (summary or not was_done):
                self.completed[step.name] = {"at": now(), "summary": summary}
                self._mark({} if self.is_voluntary else {"verified_at": None, "blocking": 1})
        if work.blockers:
            status = "blocked"
        elif was_done and not summary:
            status = "checkpointed"
        else:
            status = "done"
        return {"step": step.name, "status": status, "summary": summary, "blockers": work.blockers, "notes": work.notes}

    def _mark(self, columns: Mapping[str, object]) -> None:
        self.details["checkpoint"] = {
            "ceremony": CEREMONY,
            "inventoryDigest": self.deployment.inventory.digest,
            "shapeGeneration": GENERATION,
            "completed": self.completed,
        }
        marker.write(self.deployment, self.details, **columns)

    def _counts(self) -> dict[str, tuple[int, int]]:
        return self.deployment.session.counts([table for table, _ in self.deployment.fates()], TENANT)


def _rows(total: int, null: int) -> dict[str, int]:
    return {"total": total, "organizationNull": null}
