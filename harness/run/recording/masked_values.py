"""All the values that masks replaced, kept so that any text can be searched for all of them at once.

A value is known by its words. Their digests are in a temporary file, and a filter of fixed size in memory answers
nearly every question, so a search takes no longer for many values than for few.
"""

import base64
import hashlib
import json
import logging
import mmap
import sqlite3
from collections.abc import Iterator
from decimal import Decimal
from uuid import UUID

from harness.engines.session import Json
from harness.run.recording.spellings import readings, text_of, words_of

# Shorter values turn up by chance. A letter counts for as many as it has bytes in UTF-8.
_LEAST_LETTERS = 6
_LEAST_DIGITS = 7
_LEAST_IN_QUOTES = 3
_LEAST_IN_JSON = 10  # a document's shorter strings are mostly settings, such as "enabled"
_MOST_WORDS = 32  # a longer value is known by its start

_FILTER_SIZE = 2**25
_STARTS_A_VALUE, _IS_A_VALUE = 1, 2  # bits of a byte in the filter

logger = logging.getLogger(__name__)


class MaskedValues:
    def __init__(self) -> None:
        self._filter = mmap.mmap(-1, _FILTER_SIZE)  # zeros, which take no memory until they are written
        self._digests = sqlite3.connect("")  # on disk once it is large
        self._digests.execute("CREATE TABLE masked (digest BLOB PRIMARY KEY, column_name TEXT) WITHOUT ROWID")

    def close(self) -> None:
        self._digests.close()
        self._filter.close()

    def add(self, value: object, column: str) -> None:
        for spelling in _spellings(value):
            words = words_of(spelling)[:_MOST_WORDS]
            letters = "".join(words)
            is_number = not isinstance(value, str | bytes)
            if _is_distinctive(letters) or (len(letters) >= _LEAST_IN_QUOTES and not is_number):
                self._add_words(words, column)
            if len(words) > 1 and letters.isdigit() and _is_distinctive(letters) and isinstance(value, str):
                self._add_words([letters], column)  # a phone or card number without its dashes

    def column_found_in(self, text: str, *, lone_words: bool = True) -> str | None:
        """The masked column of the first value that the text holds, in any spelling.

        Without `lone_words`, a value that is one word of letters is passed over: in SQL it may be a keyword or a name.
        """
        for reading in readings(text):
            for phrase in self._likely_phrases(words_of(reading)):
                if not lone_words and phrase.isalpha() and reading is text:
                    continue
                if _is_distinctive(phrase.replace(" ", "")) and (column := self._column_of(phrase)):
                    return column
        return None

    def column_equal_to(self, text: str) -> str | None:
        """The masked column that has just this value, even a short one."""
        return self._column_of(" ".join(words_of(text)))

    def _add_words(self, words: list[str], column: str) -> None:
        phrase = ""
        for word in words:
            phrase = f"{phrase} {word}" if phrase else word
            self._filter[hash(phrase) % _FILTER_SIZE] |= _STARTS_A_VALUE
        self._filter[hash(phrase) % _FILTER_SIZE] |= _IS_A_VALUE
        self._digests.execute("INSERT OR IGNORE INTO masked VALUES (?, ?)", (_digest(phrase), column))

    def _likely_phrases(self, words: list[str]) -> Iterator[str]:
        for start, phrase in enumerate(words):
            end = start + 1
            while flags := self._filter[hash(phrase) % _FILTER_SIZE]:
                if flags & _IS_A_VALUE:
                    yield phrase
                if end == len(words) or end - start == _MOST_WORDS:
                    break
                phrase = f"{phrase} {words[end]}"
                end += 1

    def _column_of(self, phrase: str) -> str | None:
        row = self._digests.execute("SELECT column_name FROM masked WHERE digest = ?", (_digest(phrase),)).fetchone()
        return row[0] if row else None


def texts_of(value: object) -> list[str]:
    """How a value of a row would read if it were copied into a text."""
    if value is None:
        return []
    if isinstance(value, bytes):
        return [text_of(value), value.hex()]
    if isinstance(value, Decimal):
        return [f"{value:f}", f"{value.normalize():f}"]
    return [str(value)]


def _spellings(value: object) -> Iterator[str]:
    yield from texts_of(value)
    if isinstance(value, bytes):
        yield base64.b64encode(value).decode()
    elif isinstance(value, Json) or (isinstance(value, str) and value.startswith(("{", "["))):
        try:
            yield from _strings_in(json.loads(value))
        except (ValueError, RecursionError):
            logger.debug("A masked value is not JSON that can be read, so it is looked for only as a whole.")
    elif isinstance(value, UUID):
        yield value.hex


def _strings_in(document: object) -> Iterator[str]:
    if isinstance(document, dict):
        document = list(document.values())
    if isinstance(document, list):
        for member in document:
            yield from _strings_in(member)
    elif isinstance(document, str) and len(document) >= _LEAST_IN_JSON:
        yield document


def _is_distinctive(letters: str) -> bool:
    return len(letters.encode()) >= (_LEAST_DIGITS if letters.isdigit() else _LEAST_LETTERS)


def _digest(phrase: str) -> bytes:
    return hashlib.blake2b(phrase.encode(), digest_size=16).digest()
