"""A section of one of our YAML files, and its errors with their place."""

from __future__ import annotations

import difflib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator
from pydantic_core import ErrorDetails, PydanticCustomError

from agent.config.yaml_file import Source


def mistake(key: str, problem: str) -> PydanticCustomError:
    """An error about one key, raised where the whole section is checked."""
    return PydanticCustomError("key", "{problem}", {"problem": problem, "key": key})


class Section(BaseModel):
    model_config = ConfigDict(frozen=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        """Keys may be in any letter case, and an empty one counts as left out."""
        if not isinstance(given, Mapping):
            return given
        seen: dict[str, Any] = {}
        for key, value in given.items():
            if key.lower() not in cls.model_fields:
                nearest = difflib.get_close_matches(key.lower(), cls.model_fields, n=1, cutoff=0)[0]
                known = ", ".join(cls.model_fields)
                raise mistake(key, f"unknown key. Did you mean {nearest}? The keys here are {known}.")
            if key.lower() in seen:
                raise mistake(key, "is given twice. Delete one of them.")
            seen[key.lower()] = value
        return {key: value for key, value in seen.items() if value is not None}


Whole = TypeVar("Whole", bound=Section)


def validated(shape: type[Whole], tree: Mapping[str, Any], source: Source, folder: Path) -> Whole:
    """Relative paths start from `folder`."""
    try:
        return shape.model_validate(tree, context={"folder": folder})
    except ValidationError as error:
        detail = error.errors()[0]
        key = detail.get("ctx", {}).get("key")
        place = tuple(part for part in detail["loc"] if "[" not in str(part)) + ((key,) if key else ())
        raise source.error(place, _in_words(detail)) from None


def _in_words(detail: ErrorDetails) -> str:
    match detail["type"]:
        case "missing":
            return "is missing. Add it; the manual has an example."
        case "string_type":
            return 'must be one piece of text. Put quotes around it, like "{date}".'
        case "model_type" | "dict_type":
            return "must hold `key: value` lines, indented below it."
        case "string_pattern_mismatch":
            return "is not a variable's name. Use letters, digits and _."
        case "int_parsing" | "int_type":
            return "must be a whole number, like 30."
        case "bool_parsing" | "bool_type":
            return "must be true or false."
        case _:
            return (
                detail["msg"].removeprefix("Value error, ").replace("Input should", "must").rstrip(".") + "."
            )
