"""Limit each declaration that has a `release` to the stores that are older than that."""

import re
from collections.abc import Iterable, Iterator
from typing import TypeVar

from packaging.version import InvalidVersion, Version

from harness.codes import SUITE
from harness.results import Finding
from harness.stores.store import Store
from harness.suite.declarations import Declaration
from harness.suite.intent import Intent
from harness.suite.names import matches

AnIntent = TypeVar("AnIntent", bound=Intent)

_VERSION = re.compile(
    r"(?P<numbers>\d{1,18}(?:[._-]\d{1,18})*)(?P<stage>[._-]?(?:alpha|beta|preview|pre|dev|rc|a|b)[._-]?\d{0,9}(?![a-z]))?",
    re.I | re.A,
)


def version_in(text: str) -> Version | None:
    """Of several, as in pg14-shop-1.2, the one with the most parts, and then the last."""
    found = max(reversed(list(_VERSION.finditer(text))), key=lambda each: len(_parts(each)), default=None)
    if found is None:
        return None
    try:
        return Version(".".join(_parts(found)) + (found["stage"] or ""))
    except InvalidVersion:  # its stage is none that we can order, and the numbers still are
        return Version(".".join(_parts(found)))


def limited_to_releases(intent: AnIntent, stores: Iterable[Store]) -> tuple[AnIntent, list[Finding]]:
    """Also gives a warning for each store that such a declaration might be for, and whose release is unknown."""
    by_name = {store.name: store for store in stores if not store.born}
    releases = {name: _release_of(store) for name, store in by_name.items()}
    told_later = {name for name, store in by_name.items() if intent.identify and not _has_stated_release(store)}
    unknown: dict[str, str] = {}

    def limited(label: str, declaration: Declaration) -> Declaration:
        if declaration.release is None:
            return declaration
        limit, older = version_in(declaration.release), []
        for name, release in releases.items():
            if not any(matches(pattern, name) for pattern in declaration.cells.store or ["*"]):
                continue
            if name in told_later:
                older.append(name)
            elif release is None:
                unknown.setdefault(name, label)
            elif limit and release < limit:
                older.append(name)
        return declaration.model_copy(update={"cells": declaration.cells.model_copy(update={"store": older})})

    update = {
        field: [limited(Intent.label(field, number), each) for number, each in enumerate(declarations, 1)]
        for field, declarations in intent.declarations().items()
    }
    return intent.model_copy(update=update), list(_warnings(unknown))


def of_release(intent: Intent, store: Store) -> Intent:
    """For a store whose manifest gives no release. `intent` is already fitted to it, so its first `identify` holds."""
    if _has_stated_release(store):
        return intent
    release = version_in(intent.identify[0].version) if intent.identify else _release_of(store)

    def applies(declaration: Declaration) -> bool:
        limit = version_in(declaration.release or "")
        return limit is None or (release is not None and release < limit)

    return intent.only(applies)


def after_release(intent: Intent, release: str) -> Intent:
    """Without the declarations that a store of this release has behind it."""
    return intent.only(lambda declaration: not _has_reached(version_in(release), declaration.release))


def is_past(store: Store, release: str | None) -> bool:
    """Whether the store is of this release or a later one. A store that `fresh` makes is past them all."""
    return store.born or _has_reached(_release_of(store), release)


def _has_reached(version: Version | None, release: str | None) -> bool:
    limit = version_in(release or "")
    return version is not None and limit is not None and version >= limit


def _has_stated_release(store: Store) -> bool:
    if store.release:
        return version_in(store.release) is not None
    return store.base is not None and _has_stated_release(store.base)


def _parts(found: re.Match[str]) -> list[str]:
    return re.split(r"[._-]", found["numbers"])


def _release_of(store: Store) -> Version | None:
    if store.release:
        return version_in(store.release) or version_in(store.name)
    return (store.base and _release_of(store.base)) or version_in(store.name)


def _warnings(unknown: dict[str, str]) -> Iterator[Finding]:
    for name, label in unknown.items():
        message = (
            f"the release of the store {name} cannot be told, so {label} and any other declaration with a `release` "
            "does not apply to it. Set `release` in its manifest, or put the version in its name"
        )
        yield SUITE.finding("release-unknown", None, message, cause=name)
