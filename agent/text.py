"""Reads the small text files that people write by hand."""

from __future__ import annotations

from pathlib import Path

import charset_normalizer

from agent.errors import InputError

MOST_BYTES = 1024**2
# A few lines are too little to guess among every encoding: a lone ÄÖÜ in UTF-8 passes for Korean.
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]


def read_text(path: Path, fix: str) -> str:
    """`fix` tells the user what to do if this is the wrong file."""
    try:
        with path.open("rb") as file:
            data = file.read(MOST_BYTES + 1)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. {fix}") from None
    if len(data) > MOST_BYTES:
        raise InputError(f"{path} is larger than the limit of 1 MiB. {fix}")
    text = charset_normalizer.from_bytes(data, cp_isolation=_ENCODINGS).best()
    if text is None:
        raise InputError(f"{path} is not text in UTF-8. {fix}")
    return str(text)
