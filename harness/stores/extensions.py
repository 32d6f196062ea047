"""Find the extensions that stores create, so that their server can be chosen before they are restored."""

import logging
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path

from harness.engines import get_engine
from harness.engines.server_spec import ServerSpec
from harness.errors import HarnessError
from harness.stores import dumps
from harness.stores.store import Store

logger = logging.getLogger(__name__)

SEARCHED = 2**24  # characters at the start of a dump. Dump tools write extensions before any row.


def extensions_of(stores: Iterable[Store], engine: str) -> tuple[str, ...]:
    spec = get_engine(engine).server_spec
    if not (spec and spec.extension_packages):
        return ()
    found: set[str] = set()
    for store in (part for whole in stores for part in whole.databases.values()):
        for path in _files(store, engine):
            try:
                found |= _search(path, spec)
            except HarnessError as error:  # its restore reports that, in its own cells only
                logger.debug("Cannot search %s for extensions: %s", path, error)
    return tuple(sorted(found))


def _files(store: Store, engine: str) -> list[Path]:
    if store.born or not store.runs_on(engine):
        return []
    path = store.dump(engine).path
    if not store.base:
        return [path]
    files = [*_files(store.base, engine), path]
    own_overlay = path.with_suffix(f".{store.kind_for(engine)}.sql")
    if own_overlay.exists():
        files.append(own_overlay)
    return files


def _search(path: Path, spec: ServerSpec) -> set[str]:
    found: set[str] = set()
    searched = 0
    with closing(dumps.text_of(path)) as text:
        for piece in text:
            found |= spec.extensions_in(piece)
            searched += len(piece)
            if searched >= SEARCHED:
                break
    return found
