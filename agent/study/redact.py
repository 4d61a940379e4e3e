"""Keeps passwords, tokens and keys out of everything that is written or printed."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence

HIDDEN = "[redacted]"

# Spark's own spark.redaction.regex, and the other names under which stores and drivers take a secret.
_SECRET_WORD = (
    r"(?:secret|passw(?:or)?d|passphrase|(?<![a-z])pwd|token(?!iz)|credential|signature|authorization"
    r"|(?:access|account|api|private|encryption|session)[._-]?key)"
)
_NAME = rf"{_SECRET_WORD}[\w.-]{{0,100}}"
_VALUE = r"""(?P<secret>"[^"\n]*"|'[^'\n]*'|(?:(?:Bearer|Basic) )?[^\s"']+)"""
_SECRET_NAME = re.compile(_SECRET_WORD, re.IGNORECASE)
_SECRET_PLACES = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        rf"""{_NAME}(?:["']?=|["']: ?){_VALUE}""",
        rf"(?<![\w-])--?[\w-]{{0,50}}{_NAME} +(?!-){_VALUE}",
        r"Bearer (?P<secret>[\w.~+/=-]{8,})",
        r"://[^\s/:@]{0,200}:(?P<secret>[^\s/]{1,500})@",
        r"[?&]sig=(?P<secret>[^\s&]+)",
    )
]
# A shorter value, such as `true` or `1`, would blank out innocent text wherever it turned up.
_SHORTEST_SECRET = 5


def is_secret(name: str, value: str) -> bool:
    return bool(_SECRET_NAME.search(name)) or redact(value) != value


def redact(text: str, secrets: Iterable[str] = ()) -> str:
    """Hide what looks like a secret, and each known one wherever it stands."""
    for secret in sorted(secrets, key=len, reverse=True):
        text = text.replace(secret, HIDDEN)
    for place in _SECRET_PLACES:
        text = place.sub(_hide, text)
    return text


def redact_settings(settings: Mapping[str, str]) -> dict[str, str]:
    return {name: HIDDEN if _SECRET_NAME.search(name) else redact(value) for name, value in settings.items()}


def redact_arguments(arguments: Sequence[str]) -> tuple[str, ...]:
    """Unlike in running text, a secret in an argument may hold spaces and quotes."""
    hidden = {f"{name}={value}": f"{name}={HIDDEN}" for name, value in _named_secrets(arguments)}
    hidden |= {value: HIDDEN for _, value in _named_secrets(arguments)}
    return tuple(hidden.get(argument) or redact(argument) for argument in arguments)


def find_secrets(settings: Mapping[str, str], arguments: Sequence[str] = ()) -> frozenset[str]:
    """The secret values among these, so that they can be hidden where a job prints them bare."""
    found = {value for name, value in settings.items() if _SECRET_NAME.search(name)}
    found |= {value for _, value in _named_secrets(arguments)}
    for text in (*settings.values(), *arguments):
        found |= {match["secret"].strip("\"'") for place in _SECRET_PLACES for match in place.finditer(text)}
    return frozenset(value for value in found if len(value) >= _SHORTEST_SECRET and value.lower() != "false")


def _named_secrets(arguments: Sequence[str]) -> list[tuple[str, str]]:
    """Each `name=value` argument and `--name value` pair whose name says that it is a secret."""
    pairs = []
    for argument, following in zip(arguments, (*arguments[1:], ""), strict=False):
        name, equals, value = argument.partition("=")
        if name == "--conf" and equals:
            setting, _, value = value.partition("=")
            name = f"--conf={setting}"
        elif not equals:
            value = following if name.startswith("-") and not following.startswith("--") else ""
        if value and " " not in name and _SECRET_NAME.search(name):
            pairs.append((name, value))
    return pairs


def _hide(match: re.Match[str]) -> str:
    start, end = match.span("secret")
    return match.string[match.start() : start] + HIDDEN + match.string[end : match.end()]
