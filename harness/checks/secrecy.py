"""What looks like a secret, and how a report shows a value without giving one away."""

import re
from decimal import Decimal
from uuid import UUID

from harness.engines.abridging import size_of

_SHOWN = 40  # characters
_EXAMINED = 4000  # characters; what marks a secret may come after the part that is shown
_HIDDEN = "***"

_KINDS_OF_KEY = (
    "access|account|activation|admin|aes|api|app|auth|aws|client|confirmation|consumer|crypto|decryption|deploy|enc|"
    "encrypted|encryption|gpg|invite|licen[cs]e|master|pgp|priv|private|recovery|reset|root|rsa|server|service|"
    "session|shared|sign|signing|ssh|ssl|stream|stripe|tls|verification|webhook"
)
_KINDS_OF_CODE = "access|activation|auth|backup|confirmation|invite|recovery|reset|scratch|security|verification"
# Searched for in a name's words, which are in lower case with a space between them.
_SECRET_NAME = re.compile(
    rf"""
    passw | secret(?!ar) | token | credential | cipher | (api|private|access)[ ]?key
    | \b(pwd?|pswd|passphrase|passcode|passkey|passhash|pwd?hash|salt|pepper|creds)s?\b
    | \b([th]?otp|mfa|2[ ]?fa|two[ ]factor|dsn|jwt|bearer|hmac|psk|mnemonic|cvv|cvc|authorization)\b
    | (?<!boarding[ ])\bpass$ | \b(pass|pin)[ ](hash|digest|word|phrase|code|key|enc)
    | \b(pin|cookies?|auth|sid)$
    | ^keys?$ | \bkey[ ](hash|digest|material)\b
    | \b({_KINDS_OF_KEY})[ ]?keys?\b
    | \b({_KINDS_OF_CODE})[ ]?codes?\b
    | sess(ion)?[ ]?id\b | \bsession[ ](data|hash)\b
    | \b(seed|recovery)[ ]phrase\b | \bsecurity[ ]answer | \bconn(ection)?[ ]?str(ing)?\b
    """,
    re.VERBOSE,
)
_SHAPES = {
    "password hashes": re.compile(
        r"\$(2[abxy]?|argon2(i|d|id)|scrypt|pbkdf2[\w-]{0,20}|apr1|[1567yPHS])\$"
        r"|\b(pbkdf2|scrypt|bcrypt|argon2|sha1|sha256|md5|SCRAM-SHA-)[\w:]{0,40}\$"
        r"|\{(S?SHA\d*|S?MD5|CRYPT)\}|\*[0-9A-F]{40}\b|\bmd5[0-9a-f]{32}\b"
    ),
    "private keys": re.compile(r"-----BEGIN [A-Z ]*PRIVATE KEY"),
    "signed tokens": re.compile(r"\beyJ[\w-]{8,}\.eyJ[\w-]{8,}\."),
    "access tokens": re.compile(
        r"\b([sr]k_(live|test)_|sk-(?=[\w-]{20})|gh[pousr]_|github_pat_|glpat-|xox[abps]-|AKIA|Bearer )[\w.-]{12}"
    ),
    "URLs with passwords": re.compile(r"[\w+]{0,30}:\\?/\\?/[^\s/:@]*:[^\s/@]+@"),
}
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")
_NAME = re.compile(r"\w+")
# As in `t.key = 'theme'`. There `key` names settings, and the name that follows tells whether one is a secret.
_PICKING_BY_KEY = re.compile(r"""\bkey["`]?\s*(?:=|<>|!=|(?:not\s+)?(?:like|in\s*\())\s*(?=')""", re.I)
# A name that a value follows: a JSON member, also within a JSON string, or `name=` in a URL or a list of settings.
_LABEL = re.compile(r"""(?<![\w-])([\w-]+)(\\*["']?\s*(?:=>|:|=)|\\*["'][,;])""")
# How PostgreSQL and MySQL quote the key of a row that they refuse.
_KEYS_IN_ERRORS = (
    re.compile(r"Key \((?P<names>.{1,400}?)\)=\((?P<value>.*)\)"),
    re.compile(r"Duplicate entry \\?'(?P<value>.{0,400}?)\\?' for key (?P<names>\S+)"),
)


def is_secret_name(name: str) -> bool:
    """`name` is that of one column or JSON member, in any style: `otp_seed`, `otpSeed`, `OTP-Seed`."""
    words = " ".join(_WORD.findall(name)).lower()
    unnumbered = words.rstrip("0123456789 ")
    return _SECRET_NAME.search(unnumbered) is not None


def names_a_secret(text: str) -> bool:
    """Whether any name in the text, which may be a whole query, is that of a secret."""
    return any(is_secret_name(name) for name in _NAME.findall(_PICKING_BY_KEY.sub(" ", text)))


def kind_of_secret_in(text: str) -> str | None:
    """What the text looks like, in the plural, if that is a secret under any name."""
    for kind, shape in _SHAPES.items():
        if shape.search(text):
            return kind
    return None


def shown(value: object, column: str = "") -> str:
    if value is None:
        return "NULL"
    if is_secret_name(column):
        return _HIDDEN
    if not isinstance(value, str | bytes):
        return str(value)
    start = value[:_EXAMINED]
    secret_at = _start_of_secret(start.decode("latin-1") if isinstance(start, bytes) else start)
    if secret_at == 0:
        return _HIDDEN
    if secret_at is not None and secret_at < _SHOWN:
        return f"{value[:secret_at]!r}{_HIDDEN}"
    if len(value) > _SHOWN:
        return f"{value[:_SHOWN]!r}... ({size_of(value):,} long)"
    return repr(value)


def can_be_shown(value: object, column: str) -> bool:
    """Whole, so that it can stand in SQL that a user is to paste."""
    is_plain = isinstance(value, int | str | Decimal | UUID | None)
    return is_plain and shown(value, column) in ("NULL", repr(value), str(value))


def without_secret_keys(output: str) -> str:
    """A step's output or a database's error, less the value of any secret key that the database quotes in it."""

    def hidden(error: re.Match[str]) -> str:
        if not names_a_secret(error["names"]):
            return error[0]
        before = error.string[error.start() : error.start("value")]
        after = error.string[error.end("value") : error.end()]
        return before + _HIDDEN + after

    for pattern in _KEYS_IN_ERRORS:
        output = pattern.sub(hidden, output)
    return output


def _start_of_secret(text: str) -> int | None:
    """Nothing after this position is shown, so the text need not be whole or well formed."""
    starts = [label.end() for label in _LABEL.finditer(text) if is_secret_name(label[1])]
    for shape in _SHAPES.values():
        if found := shape.search(text):
            starts.append(found.start())
    return min(starts, default=None)
