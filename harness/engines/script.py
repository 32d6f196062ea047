"""Split a dump into statements, as a stream, the way the engine's own client would."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property

from harness.engines.session import DatabaseError
from harness.errors import InputError

MAX_STATEMENT = 256 * 2**20  # characters

_BLOCK_COMMENT_MARK = re.compile(r"/\*|\*/")
_LEADING_WORDS = re.compile(r"[A-Z_@.]+")


@dataclass(frozen=True)
class Lexicon:
    """What hides a semicolon from the splitter, as regular expressions."""

    quotes: Mapping[str, str]  # an opening, and the rest up to and with its end; \1 is the opening's group
    signs: str  # every character that can start a quote or a comment
    command: str  # starts a line that is for the client
    line_comment: str = "--"
    block_comment: str = r"/\*"
    nested_comments: bool = False
    stray_command: str | None = None  # a client command in the middle of a statement
    is_complete: Callable[[str], bool] = lambda statement: True  # asked at each semicolon
    marks: tuple[str, ...] = ()  # only this engine's dumps have these
    header: str | None = None  # the dump tool's first comment
    footer: str = ""  # and its last


@dataclass(frozen=True)
class Statement:
    text: str
    line: int
    is_command: bool = False
    is_terminated: bool = True

    @cached_property
    def words(self) -> tuple[str, ...]:
        """Its first few words, in upper case."""
        return tuple(_LEADING_WORDS.findall(self.text[:80].upper()))

    @property
    def encoded(self) -> bytes:
        """The bytes of the file, which the engine reads in the character set that the dump names."""
        return self.text.encode(errors="surrogateescape")


@dataclass
class Script:
    name: str
    lines: Iterable[str]
    delimiter: str = ";"
    line: int = field(default=0, init=False)

    def __post_init__(self) -> None:
        self._lines = self._numbered()

    def _numbered(self) -> Iterator[str]:
        for self.line, text in enumerate(self.lines, 1):  # noqa: B020
            yield text

    def error(self, line: int, problem: str) -> InputError:
        return InputError(f"{self.name}, line {line}: {problem}")

    def cut_short(self, what: str) -> InputError:
        return self.error(self.line, f"the dump is cut short: {what}. Make it again, or copy all of it.")

    def refuse(self, statement: Statement) -> InputError:
        command = statement.text.split()[0]
        return self.error(statement.line, f"the client command {command} is not run. Remove it from the dump.")

    @contextmanager
    def blaming(self, statement: Statement, engine: str) -> Iterator[None]:
        try:
            yield
        except DatabaseError as error:
            raise self.failure(statement, engine, error) from None

    def failure(self, statement: Statement, engine: str, error: Exception) -> InputError:
        if not statement.is_terminated:
            return self.cut_short(f"the statement of line {statement.line} does not end ({engine}: {error})")
        return self.error(statement.line, f"{engine} refused this statement: {str(error)[:500]}")

    def data_until(self, end: str) -> Iterator[str]:
        """The raw lines that follow the statement just read."""
        for text in self._lines:
            if text.startswith(end) and text.rstrip("\r\n") == end:
                return
            yield text
        raise self.cut_short("the rows of a COPY do not end")

    def statements(self, lexicon: Lexicon) -> Iterator[Statement]:
        return _Splitter(self, lexicon).statements(self._lines)


class _Splitter:
    def __init__(self, script: Script, lexicon: Lexicon) -> None:
        self.script, self.lexicon = script, lexicon
        self.quotes = [(re.compile(opening), rest) for opening, rest in lexicon.quotes.items()]
        self.line_comment, self.block_comment = map(re.compile, (lexicon.line_comment, lexicon.block_comment))
        self.command = re.compile(lexicon.command, re.I)
        self.pieces: list[str] = []
        self.size = self.first_line = self.comment_depth = 0
        self.closer: re.Pattern[str] | None = None
        self.awaits_footer = False
        self.delimiter = ""

    def statements(self, lines: Iterator[str]) -> Iterator[Statement]:
        for text in lines:
            if not self.pieces and not self.comment_depth and self.command.match(text):
                yield Statement(text.strip(), self.script.line, is_command=True)
            else:
                yield from self._split(text)
        if self.closer or self.comment_depth:
            raise self.script.cut_short("a quote or comment is not closed")
        if self.awaits_footer:
            raise self.script.cut_short(f"it lacks its last comment, {self.lexicon.footer!r}")
        if self.pieces:
            yield Statement("".join(self.pieces).strip(), self.first_line, is_terminated=False)

    def _split(self, text: str) -> Iterator[Statement]:
        if self.delimiter != self.script.delimiter:
            self._prepare()
        start = position = 0
        while position < len(text):
            if self.comment_depth:
                position = self._past_comment(text, position)
                start = start if self.pieces else position
            elif self.closer:
                closed = self.closer.match(text, position)
                position, self.closer = (closed.end(), None) if closed else (len(text), self.closer)
            elif (position := self._skip(text, position).end()) == len(text):  # type: ignore[union-attr]
                break
            elif text.startswith(self.delimiter, position):
                self._keep(text[start:position])
                start, position = position, position + len(self.delimiter)
                statement = "".join(self.pieces)
                if self.lexicon.is_complete(statement):
                    self.pieces, self.size, start = [], 0, position
                    if statement:
                        yield Statement(statement.strip(), self.first_line)
            elif self.line_comment.match(text, position):
                self._keep(text[start:position])
                self._note(text[position:])
                start, position = position if self.pieces else len(text), len(text)
            elif self.block_comment.match(text, position):
                self._keep(text[start:position])
                start, position, self.comment_depth = position, position + 2, 1
            else:
                position = self._past_sign(text, position)
        self._keep(text[start:])

    def _prepare(self) -> None:
        """One expression runs over plain text and whole quotes, which is most of a dump."""
        self.delimiter = self.script.delimiter
        plain = f"[^{re.escape(self.lexicon.signs + self.delimiter[0])}]+"
        whole = [opening + rest for opening, rest in self.lexicon.quotes.items() if r"\1" not in rest]
        # Bounded, to bound its memory. Possessive quantifiers would do that, but match wrongly before Python 3.11.5.
        self._skip = re.compile(f"(?:{'|'.join([plain, *whole])}){{0,1000}}", re.S).match

    def _keep(self, piece: str) -> None:
        if not self.pieces:
            if not piece or piece.isspace():
                return
            self.first_line = self.script.line
        self.pieces.append(piece)
        self.size += len(piece)
        if self.size > MAX_STATEMENT:
            raise self.script.error(self.first_line, "this statement is over the limit of 256 MB. Split it.")

    def _note(self, comment: str) -> None:
        if self.lexicon.header and not self.pieces:
            if comment.startswith(self.lexicon.footer):
                self.awaits_footer = False
            elif comment.startswith(self.lexicon.header):
                self.awaits_footer = True

    def _past_comment(self, text: str, position: int) -> int:
        for mark in _BLOCK_COMMENT_MARK.finditer(text, position):
            self.comment_depth += -1 if mark[0] == "*/" else self.lexicon.nested_comments
            if not self.comment_depth:
                return mark.end()
        return len(text)

    def _past_sign(self, text: str, position: int) -> int:
        for opening, rest in self.quotes:
            if opened := opening.match(text, position):
                tag = re.escape(opened[1]) if opened.groups() else ""
                self.closer = re.compile(rest.replace(r"\1", tag), re.S)
                return opened.end()
        if self.lexicon.stray_command and re.match(self.lexicon.stray_command, text[position : position + 2]):
            raise self.script.refuse(Statement(text[position:], self.script.line))
        return position + 1
