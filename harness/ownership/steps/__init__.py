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
from harness.ownership.steps.step import Step

STEPS = (
    Step("attribution", owners.attribute, again=owners.attribute),
    Step("authored-conversion", permissions.convert_authored),
    Step("metadata-promotion", metadata.promote),
    Step("template-promotion", templates.promote),
    Step("settings-move", moves.move_settings),
    Step("sibling-moves", moves.move_siblings),
    Step("declared-webhooks", webhooks.retire_copies),
    Step("declared-rule-copies", rules.rename_copies),
    Step("rewrite", permissions.rewrite_grants),
    Step("mirror-deletion", mirrors.delete_mirrors, again=mirrors.delete_departures),
    Step("history-renumber", history.renumber, again=history.renumber),
    Step("column-drops", columns.drop_columns, is_ddl=True),
    Step("not-null", not_null.tighten, again=not_null.tighten, is_ddl=True),
)
