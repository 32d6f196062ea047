"""Where each tenant has a schema, the upgrade must reach them all."""

from collections.abc import Iterator

from harness.checks.evidence import Check, Evidence
from harness.codes import Codes
from harness.results import Finding
from harness.wording import counted, some_of

CODES = Codes("tenant", errors=["schema-skipped", "no-template"], warnings=["no-schemas"])


class TenantSchemasCheck(Check):
    name, codes, order = "tenant-schemas", CODES, 35

    def run(self, evidence: Evidence, options: object) -> Iterator[Finding]:
        tenancy, declared = evidence.tenancy, evidence.intent.tenant_schemas
        if not (tenancy and declared and evidence.finished):
            return
        patterns = ", ".join(declared.match)
        if not tenancy.schemas:
            yield CODES.finding("no-schemas", None, f"the store has no schema like {patterns}, so no tenant was tried")
        elif evidence.fresh and tenancy.template is None:
            message = (
                f"a fresh install has no schema {declared.template or f'like {patterns}'} to compare the tenants with. "
                "Let `fresh` create one tenant, or name its schema in tenant_schemas.template"
            )
            yield CODES.finding("no-template", None, message)
        if skipped := tenancy.skipped:
            message = (
                f"the upgrade left {len(skipped):,} of {counted(len(tenancy.schemas), 'tenant schema')} unchanged, "
                f"and behind the others: {some_of(skipped)}"
            )
            yield CODES.finding("schema-skipped", None, message, cause=" ".join(skipped))
