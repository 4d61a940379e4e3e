"""Reads YAML as plain text with line numbers.

YAML's own typing would turn the argument `1.10` into 1.1, `no` into false and `6:00` into 360. So
every scalar stays text here, and the field that receives it decides what it means.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import yaml

from agent.errors import InputError
from agent.redact import redact
from agent.text import MOST_BYTES, read_text

MOST_DEPTH = 16
MOST_VALUES = 20_000
MOST_CHARACTERS = 4 * MOST_BYTES
"""Of all values and the keys that lead to each, after aliases are expanded."""

Place = tuple[str | int, ...]
Tree = dict[str, "Tree"] | list["Tree"] | str | None


class Quoted(str):
    """Text that stood in quotes, and so is never a number or a boolean."""


@dataclass(frozen=True)
class Source:
    """Where each key stood, for error messages. Keys are looked up in any letter case."""

    name: str
    lines: Mapping[str, int] = field(default_factory=dict)

    def has(self, *place: str) -> bool:
        return _key(place) in self.lines

    def overridden_from(self, *place: str) -> Source:
        """Returns it for a file in which the section at that place is laid over the top level."""
        prefix = f"{_key(place)}\n"
        inner = {key.removeprefix(prefix): line for key, line in self.lines.items() if key.startswith(prefix)}
        return Source(self.name, {**self.lines, **inner})

    def error(self, place: Place, problem: str) -> InputError:
        enclosing = (_key(place[:depth]) for depth in range(len(place), 0, -1))
        line = next((self.lines[key] for key in enclosing if key in self.lines), None)
        where = self.name if line is None else f"{self.name}, line {line}"
        keys = [part for part in place if isinstance(part, str)]
        return InputError(": ".join(map(redact, (where, *keys, problem))))


def read_yaml(path: Path, hint: str = "`sparktune init` writes a study file.") -> tuple[Tree, Source]:
    text = read_text(path, hint)
    try:
        _refuse_too_much(text, path)
        root = yaml.compose(text, Loader=yaml.SafeLoader)
    except yaml.MarkedYAMLError as error:
        # The error's own text quotes the line, which may hold a secret.
        mark = error.context_mark or error.problem_mark
        raise InputError(
            f"{path}, line {mark.line + 1 if mark else 1}: {error.problem}. Indent with spaces, write "
            "`key: value`, start a title or note with #, and put quotes around a value with : { } or #."
        ) from None
    except yaml.YAMLError:
        raise InputError(f"{path} holds control characters. Save it as plain text.") from None
    builder = _Builder(str(path))
    return (None if root is None else builder.build(root, ())), builder.source


def _refuse_too_much(text: str, path: Path) -> None:
    """Stops at the first value past a limit, where composing would read on to the end."""
    depth = nodes = 0
    for event in yaml.parse(text, Loader=yaml.SafeLoader):
        nodes += isinstance(event, yaml.NodeEvent)
        if nodes > MOST_VALUES:
            raise InputError(
                f"{path} holds over {MOST_VALUES:,} keys and "
                "values. Write a long list of numbers as a range, like {low: 1, high: 500}."
            )
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        if depth > MOST_DEPTH:
            raise InputError(f"{path} nests more than {MOST_DEPTH} levels deep. Check its brackets.")


class _Builder:
    def __init__(self, name: str) -> None:
        self._lines: dict[str, int] = {}
        self._values = self._characters = 0
        self.source = Source(name, self._lines)

    def build(self, node: yaml.Node, place: Place) -> Tree:
        self._values += 1
        if self._values > MOST_VALUES or len(place) > MOST_DEPTH:
            raise self.source.error(place[:1], f"expands to over {MOST_VALUES:,} values. Use fewer aliases.")
        self._characters += len(_key(place)) + (len(node.value) if isinstance(node, yaml.ScalarNode) else 0)
        if self._characters > MOST_CHARACTERS:
            problem = f"expands to over {MOST_CHARACTERS >> 20} MiB of text. Use fewer aliases."
            raise self.source.error(place[:1], problem)
        self._lines.setdefault(_key(place), node.start_mark.line + 1)
        if isinstance(node, yaml.MappingNode):
            return self._mapping(node, place)
        if isinstance(node, yaml.SequenceNode):
            return [self.build(item, (*place, index)) for index, item in enumerate(node.value)]
        if node.tag.endswith(":null"):
            return None
        return Quoted(node.value) if getattr(node, "style", None) else str(node.value)

    def _mapping(self, node: yaml.MappingNode, place: Place) -> Tree:
        merged: dict[str, Tree] = {}
        own: dict[str, Tree] = {}
        for key_node, value_node in node.value:
            if not isinstance(key_node, yaml.ScalarNode):
                raise self.source.error(place, "a key must be a name. Put quotes around a value with { or [.")
            key = key_node.value
            self._lines[_key((*place, key))] = key_node.start_mark.line + 1
            if key in own:
                raise self.source.error((*place, key), "is given twice. Delete one of them.")
            value = self.build(value_node, (*place, key))
            if key == "<<" and isinstance(value, dict):
                merged |= value
            elif node.flow_style and value is None and key[:1].isdigit():
                problem = "a comma inside { } splits a number in two. Write 0.5 for 0,5 and 2000 for 2,000."
                raise self.source.error(place, problem)
            else:
                own[key] = value
        return merged | own


def _key(place: Place) -> str:
    return "\n".join(map(str, place)).lower()
