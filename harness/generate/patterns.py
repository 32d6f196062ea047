"""Make a text that matches a regular expression, or a pattern of LIKE or GLOB."""

import logging
import re
import string
import warnings
from importlib import import_module
from random import Random
from typing import Any

logger = logging.getLogger(__name__)

_LONGEST = 10_000  # characters
_ALPHABET = string.ascii_letters + string.digits + "_-. "
_CATEGORIES = {"DIGIT": r"\d", "SPACE": r"\s", "WORD": r"\w", "NOT_DIGIT": r"\D", "NOT_SPACE": r"\S", "NOT_WORD": r"\W"}
_POSIX_CLASSES = {
    **{"alpha": "a-zA-Z", "alnum": "a-zA-Z0-9", "digit": "0-9", "lower": "a-z", "upper": "A-Z"},
    **{"xdigit": "0-9a-f", "space": " ", "blank": " ", "punct": ".,", "print": " -~", "graph": "!-~"},
}


def from_wildcards(pattern: str) -> list[str]:
    """The regular expressions that it means to LIKE and to GLOB, if it has their wildcards."""
    found = []
    if "%" in pattern or "_" in pattern:
        found.append(re.escape(pattern).replace("%", ".*").replace("_", "."))
    if any(sign in pattern for sign in "*?["):
        found.append(pattern.replace(".", r"\.").replace("+", r"\+").replace("*", ".*").replace("?", "."))
    return found


def text_matching(pattern: str, random: Random) -> str | None:
    """None if it is no regular expression. Lookarounds are ignored, so the text may yet fail to match."""
    for name, members in _POSIX_CLASSES.items():
        pattern = pattern.replace(f"[:{name}:]", members)
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = import_module("re._parser").parse(pattern)  # the standard library has no public parser
        return _text(tree, random, {})
    except (re.error, RecursionError, OverflowError) as error:
        logger.debug("No text is made from a pattern: %s", error)
        return None


def _text(tree: Any, random: Random, groups: dict[int, str]) -> str:
    text = ""
    for operator, argument in tree:
        match str(operator):
            case "LITERAL":
                text += chr(argument)
            case "ANY":
                text += random.choice(string.ascii_lowercase)
            case "NOT_LITERAL":
                text += random.choice(string.ascii_lowercase.replace(chr(argument), ""))
            case "IN":
                text += _one_of(argument, random)
            case "BRANCH":
                text += _text(random.choice(argument[1]), random, groups)
            case "SUBPATTERN":
                groups[argument[0]] = _text(argument[-1], random, groups)
                text += groups[argument[0]]
            case "GROUPREF":
                text += groups.get(argument, "")
            case "MAX_REPEAT" | "MIN_REPEAT" | "POSSESSIVE_REPEAT":
                least, most, part = argument
                for _ in range(min(random.randint(least, min(most, least + 4)), _LONGEST)):
                    text += _text(part, random, groups)
                    if len(text) > _LONGEST:
                        raise OverflowError(f"its text would be longer than {_LONGEST} characters")
    return text


def _one_of(items: Any, random: Random) -> str:
    members: list[str] = []
    is_negated = False
    for operator, argument in items:
        match str(operator):
            case "NEGATE":
                is_negated = True
            case "LITERAL":
                members.append(chr(argument))
            case "RANGE":
                members += map(chr, range(argument[0], min(argument[1], argument[0] + 127) + 1))
            case "CATEGORY":
                members += re.findall(_CATEGORIES[str(argument).removeprefix("CATEGORY_")], _ALPHABET)
    if is_negated:
        members = [character for character in _ALPHABET.strip() if character not in members]
    return random.choice(members or "~")
