"""Which names the text of a trigger, routine or default mentions. It errs towards yes."""

import re

from harness.schema.model import Catalog, Definition


def text_of(definition: Definition) -> str:
    return " ".join(map(str, definition.attributes.values()))


def bare_name(name: str) -> str:
    """Without its schema, or a routine's parameters."""
    return name.partition("(")[0].rpartition(".")[2]


def mentions(text: str, name: str) -> bool:
    """Without regard to case, to the name's schema, or to a routine's parameters."""
    bare, text = bare_name(name).lower(), text.lower()
    return bare in text and re.search(rf"(?<!\w){re.escape(bare)}(?!\w)", text) is not None


def with_what_it_uses(text: str, catalog: Catalog) -> str:
    """The text, and that of every routine and view that it may use, directly or not."""
    texts, waiting = [text], [*catalog.distinct("routine"), *catalog.distinct("view")]
    for each in texts:
        used = [other for other in waiting if mentions(each, other.name)]
        names = {other.name for other in used}
        waiting = [other for other in waiting if other.name not in names]
        texts += map(text_of, used)
    return "\n".join(texts)
