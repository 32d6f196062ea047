"""For the base's store, only the declarations that the branch adds apply."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from harness.suite.declarations import Declaration
from harness.suite.intent import Intent
from harness.suite.loading import BASE_STORE, Matrix
from harness.suite.names import matches

_STANDING = ("ledger", "define", "identify")  # they describe the application, and no one change of it


def limited_to_the_branch(matrix: Matrix, new: Mapping[str, Any], old: Mapping[str, Any]) -> Matrix:
    """`new` and `old` are what the two suite files hold."""
    others = [name for name in dict.fromkeys(cell.store for cell in matrix.all_cells) if name != BASE_STORE]
    others += [name for name in matrix.stores if name not in (*others, BASE_STORE)]
    update = {}
    for field, declarations in matrix.suite.declarations().items():
        if field not in _STANDING:
            key = Intent.model_fields[field].alias or field
            added = _added(new.get(key, []), old.get(key, []))
            # A suite's own declarations come before those of one that it extends.
            update[field] = [each if at in added else _only_for(each, others) for at, each in enumerate(declarations)]
    return replace(matrix, suite=matrix.suite.model_copy(update=update))


def _added(new: list[dict[str, Any]], old: object) -> set[int]:
    """Their places. Of two that are alike, the later is the added one."""
    unmatched = [_meaning(entry) for entry in old if isinstance(entry, dict)] if isinstance(old, list) else []
    places = set()
    for place, entry in enumerate(new):
        if _meaning(entry) in unmatched:
            unmatched.remove(_meaning(entry))
        else:
            places.add(place)
    return places


def _meaning(entry: dict[str, Any]) -> dict[str, Any]:
    """Rewording a reason, or putting one name in a list, adds nothing."""
    return {key: value if isinstance(value, list) else [value] for key, value in entry.items() if key != "reason"}


def _only_for(declaration: Declaration, stores: list[str]) -> Declaration:
    patterns = declaration.cells.store
    kept = [name for name in stores if patterns is None or any(matches(pattern, name) for pattern in patterns)]
    return declaration.model_copy(update={"cells": declaration.cells.model_copy(update={"store": kept})})
