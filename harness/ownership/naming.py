"""The platform's rules for the names of indexes, shadows and shards."""

import hashlib
import re
from collections.abc import Sequence

_SHARD = re.compile(r"(.+)__r\d{6,8}")


def index_name(table: str, columns: Sequence[str], *, unique: bool) -> str:
    stem = f"{'uniq' if unique else 'idx'}_{table}"
    name = "_".join([stem, *columns])
    return name if len(name) <= 60 else f"{stem[:51]}_{hashlib.sha1(name.encode()).hexdigest()[:8]}"


def is_generated_style(name: str, table: str) -> bool:
    stems = (f"uniq_{table}", f"idx_{table}")
    return any(name.startswith(f"{stem[:51]}_") for stem in stems)


def legacy_names(table: str, column: str) -> tuple[str, str]:
    """Of a unique that spanned all organizations."""
    return f"{table}_{column}_unique", f"uniq_{table}_{column}"


def shadow_name(index: str) -> str:
    name = f"{index}__hash"
    return name if len(name) <= 64 else f"{index[:49]}_{hashlib.sha256(index.encode()).hexdigest()[:8]}__hash"


def object_of(table: str) -> str:
    """A rotation shard stands for its object; any other table is one."""
    shard = _SHARD.fullmatch(table)
    return shard[1] if shard else table
