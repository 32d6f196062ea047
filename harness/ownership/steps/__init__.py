"""The thirteen steps, in their order."""

from harness.ownership.steps import (
    columns,
    history,
    metadata,
    mirrors,
    moves,
    not_null,
    owners,
    permissions,
    rules,
    templates,
    webhooks,
)
from harness.ownership.steps.step import CeremonyStep

STEPS = (
    CeremonyStep("attribution", owners.attribute, again=owners.attribute),
    CeremonyStep("authored-conversion", permissions.convert_authored),
    CeremonyStep("metadata-promotion", metadata.promote),
    CeremonyStep("template-promotion", templates.promote),
    CeremonyStep("settings-move", moves.move_settings),
    CeremonyStep("sibling-moves", moves.move_siblings),
    CeremonyStep("declared-webhooks", webhooks.retire_copies),
    CeremonyStep("declared-rule-copies", rules.rename_copies),
    CeremonyStep("rewrite", permissions.rewrite_grants),
    CeremonyStep("mirror-deletion", mirrors.delete_mirrors, again=mirrors.delete_departures),
    CeremonyStep("history-renumber", history.renumber, again=history.renumber),
    CeremonyStep("column-drops", columns.drop_columns, is_ddl=True),
    CeremonyStep("not-null", not_null.tighten, again=not_null.tighten, is_ddl=True),
)
