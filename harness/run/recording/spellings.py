"""The words of a text, whatever its letter case, punctuation, escaping or encoding."""

import base64
import html
import re
import unicodedata
from collections.abc import Iterator
from urllib.parse import unquote

_DEPTH = 2  # encodings within each other, such as base64 in a URL
# Letters before a long number are a word of their own, as in ID123456789.
_WORD = re.compile(r"[^\W\d_]+(?=\d{7,}(?![^\W_]))|[^\W_]+")
_UNSPACED_SCRIPT = re.compile(r"[\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]")  # each character counts as a word
_CODE_POINT = re.compile(r"\\+u([0-9a-fA-F]{4})")
_SEPARATING_ESCAPE = re.compile(r"\\+[bfnrtvx]|\b0x")
_HEX = re.compile(r"(?:[0-9a-fA-F]{2}){6,}")
_BASE64 = (re.compile(r"[A-Za-z0-9+/]{8,}"), re.compile(r"[A-Za-z0-9_-]{8,}"))
_BASE64_LINE_END = re.compile(r"\r?\n(?<=[A-Za-z0-9+/]{60}[\s\S]{2})")
_LONG_BASE64 = 100  # characters; a shorter run that gives no UTF-8 is taken for an ordinary word


def words_of(text: str) -> list[str]:
    if not text.isascii():
        text = _UNSPACED_SCRIPT.sub(r" \g<0> ", unicodedata.normalize("NFKC", text))
    return _WORD.findall(text.casefold())


def text_of(data: bytes) -> str:
    """Without its zero bytes, Latin text in UTF-16 reads as it does in UTF-8."""
    if data[1:8:2] == bytes(4):
        data = data.replace(b"\0", b"")
    return data.decode(errors="replace")


def readings(text: str, depth: int = _DEPTH) -> Iterator[str]:
    """The text itself, then all that it may be an escaped or encoded form of."""
    yield text
    if depth:
        for decoded in _decoded(text):
            yield from readings(decoded, depth - 1)


def _decoded(text: str) -> Iterator[str]:
    if "\\" in text or "%" in text or "&" in text or "0x" in text:
        unescaped = _CODE_POINT.sub(lambda escape: chr(int(escape[1], 16)), text)
        unescaped = _SEPARATING_ESCAPE.sub(" ", unescaped)
        unescaped = html.unescape(unquote(unescaped))
        if unescaped != text:
            yield unescaped
    for run in _HEX.findall(text):
        yield text_of(bytes.fromhex(run))
    unwrapped = _BASE64_LINE_END.sub("", text)
    for run in dict.fromkeys(_BASE64[0].findall(unwrapped) + _BASE64[1].findall(unwrapped)):
        decoded = _from_base64(run)
        if len(run) >= _LONG_BASE64 or "\ufffd" not in decoded:
            yield decoded


def _from_base64(run: str) -> str:
    if len(run) % 4 == 1:  # no encoding has this length
        run = run[:-1]
    return text_of(base64.urlsafe_b64decode(run + "=="))
