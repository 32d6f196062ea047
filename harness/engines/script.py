"""Split a dump into statements, as a stream, the way the engine's own client would."""

import logging
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

from harness.engines.reader import Reader
from harness.engines.session import DatabaseError
from harness.errors import HarnessError, InputError

logger = logging.getLogger(__name__)

_BLANK = re.compile(r"[\s\ufeff]+")  # files that were joined keep their byte order marks
_BLOCK_COMMENT_MARK = re.compile(r"/\*|\*/")
_BLOCK_COMMENT_END = re.compile(r"\*/")
_WORD = re.compile(r"/\*(?!!).*?\*/|(?:--|#)[^\n]*|([A-Za-z_@.][\w@.]*)", re.S)
_DATABASE_IN_HEADER = re.compile(r"-- (?:Host: .*\s)?Database: `?([^`\s]+)")
_READS_A_FILE = ("source", "\\.", "\\i", "\\ir", "\\include", "\\copy", ".read", ".import")
_MOST_INNER_ENDS = 2000  # a body that never closes goes to the engine before it swallows the file


@dataclass(frozen=True)
class Lexicon:
    """What hides a semicolon from the splitter, as regular expressions."""

    quotes: Mapping[str, str]  # an opening, and the rest up to and with its end; \1 is the opening's group
    signs: str  # every character that can start a quote or a comment
    command: str  # starts a line that is for the client
    line_comment: str = "--"
    block_comment: str = r"/\*"
    nested_comments: bool = False
    allows_nul: bool = False
    stray_command: str = "(?!)"  # a client command in the middle of a statement
    is_complete: Callable[[str], bool] = lambda statement: True  # asked at each semicolon
    headers: tuple[str, ...] = ()  # how the first comment of a dump tool starts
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
        return tuple(islice((found[1].upper() for found in _WORD.finditer(self.text, 0, 4096) if found[1]), 5))

    def starts_with(self, phrases: Iterable[tuple[str, ...]]) -> bool:
        return any(self.words[: len(phrase)] == phrase for phrase in phrases)

    @property
    def encoded(self) -> bytes:
        """The bytes of the file, which the engine reads in the character set that the dump names."""
        return self.text.encode(errors="surrogateescape")


class Script:
    def __init__(
        self, name: str, lines: Iterable[str], delimiter: str = ";", notify: Callable[[str], object] = logger.info
    ) -> None:
        """`lines` may come many to a piece, which is much faster. `notify` hears what a restore left out."""
        self.name, self.delimiter, self.notify = name, delimiter, notify
        self.reader = Reader(lines)
        self.is_from_tool = False  # after the dump tool's header, and before its footer
        self.database = ""  # the one that it last switched to
        self.dumped_database = ""  # the one that its tool's header names
        self._written = ""

    @property
    def line(self) -> int:
        return self.reader.line

    def error(self, line: int, problem: str) -> InputError:
        return InputError(f"{self.name}, line {line}: {problem}")

    def cut_short(self, what: str) -> InputError:
        return self.error(self.line, f"the dump is cut short: {what}. Make it again, or copy all of it.")

    def refuse(self, statement: Statement) -> InputError:
        command = statement.text.split()[0][:40]
        way_out = "Remove it from the dump."
        if command.lower() in _READS_A_FILE:
            way_out = "Put what it reads in its place, or run the script yourself and record that database."
        return self.error(statement.line, f"the client command {command} is not run. {way_out}")

    def servers_fault(self, statement: Statement, error: DatabaseError, remedy: str) -> HarnessError:
        return HarnessError(
            f"The server cannot restore {self.name}, at line {statement.line}: {str(error)[:500]}. {remedy}"
        )

    def failure(self, statement: Statement, engine: str, error: Exception) -> InputError:
        if not statement.is_terminated:
            return self.cut_short(f"the statement of line {statement.line} does not end ({engine}: {error})")
        return self.error(statement.line, f"{engine} refused this statement: {str(error)[:500]}")

    def keep_to_one_database(self, statement: Statement) -> None:
        """All that it names are one scratch database, where two would mingle."""
        if self.database != self._written and not statement.starts_with([("SET",), ("SELECT",), ("COMMIT",)]):
            if self._written:
                both = f"{self._written} and {self.database}"
                raise self.error(statement.line, f"the dump holds two databases, {both}. Make a dump of one.")
            self._written = self.database

    def statements(self, lexicon: Lexicon) -> Iterator[Statement]:
        return _Splitter(self, lexicon).statements()


class _Splitter:
    def __init__(self, script: Script, lexicon: Lexicon) -> None:
        self.script, self.reader, self.lexicon = script, script.reader, lexicon
        self.quotes = [(re.compile(opening), rest) for opening, rest in lexicon.quotes.items()]
        self.line_comment = re.compile(f"(?:{lexicon.line_comment}).*")
        self.block_comment = re.compile(lexicon.block_comment)
        self.command = re.compile(f"(?:{lexicon.command}).*", re.I | re.M)
        self.stray_command = re.compile(f"(?:{lexicon.stray_command}).*")
        self.delimiter = ""

    def statements(self) -> Iterator[Statement]:
        reader = self.reader
        while self._reach_code():
            line = reader.line
            if reader.sees(self.command) and reader.starts_line and (command := reader.take(self.command)):
                yield Statement(command[0].strip(), line, is_command=True)
                continue
            reader.mark()
            try:
                statement = self._statement(line)
            except OverflowError:
                raise self.script.error(line, "this statement is over the limit of 256 MB. Split it.") from None
            reader.unmark()
            if "\0" in statement.text and not self.lexicon.allows_nul:
                raise self.script.error(line, "this statement holds a zero byte: the file is damaged, or is no dump.")
            if statement.text:
                yield statement
        self._check_footer()

    def _reach_code(self) -> bool:
        reader = self.reader
        while reader.has_more():
            if reader.take(_BLANK):
                continue
            if comment := reader.take(self.line_comment):
                if comment[0].startswith(self.lexicon.footer):
                    self.script.is_from_tool = False
                elif comment[0].startswith(self.lexicon.headers):
                    self.script.is_from_tool = True
                elif named := _DATABASE_IN_HEADER.match(comment[0]):
                    self.script.dumped_database = named[1]
            elif reader.take(self.block_comment):
                self._close_comment()
            else:
                return True
        return False

    def _statement(self, line: int) -> Statement:
        reader, inner_ends = self.reader, 0
        if self.delimiter != self.script.delimiter:
            self._prepare()
        while reader.has_more():
            reader.take(self.ordinary)
            if reader.text.startswith(self.delimiter, reader.position):
                text = reader.marked()
                reader.position += len(self.delimiter)
                inner_ends += 1
                if inner_ends > _MOST_INNER_ENDS or self.lexicon.is_complete(text):
                    return Statement(text.rstrip(), line)
            elif reader.take(self.block_comment):
                self._close_comment()
            elif command := reader.take(self.stray_command):
                raise self.script.refuse(Statement(command[0], reader.line))
            elif not reader.take(self.line_comment):
                self._close_quote()
        self._check_footer()
        return Statement(reader.marked().rstrip(), line, is_terminated=False)

    def _prepare(self) -> None:
        """One expression runs over plain text and whole quotes, which is most of a dump."""
        lexicon, self.delimiter = self.lexicon, self.script.delimiter
        plain = f"[^{re.escape(lexicon.signs + self.delimiter[0])}]*"
        whole = [opening + rest for opening, rest in lexicon.quotes.items() if r"\1" not in rest]
        stops = [re.escape(self.delimiter), lexicon.line_comment, lexicon.block_comment, lexicon.stray_command]
        lone_sign = f"(?!{'|'.join([*stops, *lexicon.quotes])})."
        # Bounded, to bound its memory. Possessive quantifiers would do that, but match wrongly before Python 3.11.5.
        self.ordinary = re.compile(f"{plain}(?:(?:{'|'.join([*whole, lone_sign])}){plain}){{0,1000}}", re.S)

    def _close_comment(self) -> None:
        depth, line = 1, self.reader.line
        while depth:
            if not self.reader.has_more():
                raise self.script.cut_short(f"the comment of line {line} is not closed")
            if mark := self.reader.find(_BLOCK_COMMENT_MARK if self.lexicon.nested_comments else _BLOCK_COMMENT_END):
                depth += -1 if mark[0] == "*/" else 1

    def _close_quote(self) -> None:
        """If one opens here."""
        reader, line = self.reader, self.reader.line
        for opening, rest in self.quotes:
            if opened := reader.take(opening):
                closer = re.compile(rest.replace(r"\1", re.escape(opened[1]) if opened.groups() else ""), re.S)
                while not reader.take(closer):
                    reader.rest()
                    if not reader.has_more():
                        raise self.script.cut_short(f"the quote of line {line} is not closed")
                return

    def _check_footer(self) -> None:
        if self.script.is_from_tool:
            raise self.script.error(
                self.script.line,
                f"the dump is cut short: it lacks its last comment, {self.lexicon.footer!r}. Make it again, or copy "
                "all of it. If you know that it is whole, add that comment as its last line.",
            )
