"""Which names the text of a trigger, routine or default mentions. It errs towards yes."""

import re

from harness.schema.model import Catalog, Definition


def text_of(definition: Definition) -> str:
    return " ".join(map(str, definition.attributes.values()))


def mentions(text: str, name: str) -> bool:
    """Without regard to case, to the name's schema, or to a routine's parameters."""
    bare, text = name.partition("(")[0].rpartition(".")[2].lower(), text.lower()
    return bare in text and re.search(rf"(?<!\w){re.escape(bare)}(?!\w)", text) is not None


def with_routines(text: str, catalog: Catalog) -> str:
    """The text, and that of every routine that it may call, directly or not."""
    texts, waiting = [text], catalog.of_kind("routine")
    for each in texts:
        called = [routine for routine in waiting if mentions(each, routine.name)]
        waiting = [routine for routine in waiting if routine not in called]
        texts += map(text_of, called)
    return "\n".join(texts)
