"""The journal in its store: one numbered file for each event, never changed, and a checkpoint to start from.

A writer claims the next number by creating its file. One that loses the race reads the winner's event and
decides again, so every event was decided on all those before it, without a lock.
"""

from __future__ import annotations

import hashlib
import uuid
from collections.abc import Iterator, Mapping
from contextlib import suppress

from pydantic import BaseModel, TypeAdapter, ValidationError
from pydantic_core import to_json

from agent.errors import InputError, StorageError
from agent.job.events import FORMAT, Ended, Event, Versioned
from agent.job.history import History
from agent.storage.objects import open_store
from agent.wording import count

EVENTS, CHECKPOINT = "events", "checkpoint.json"
LAYOUT = 3
"""Goes up when `History` changes, so that a checkpoint is rebuilt from the events."""
MOST_RACES = 200
CHECKPOINT_EVERY = 100
"""While many events are read, so that a reader that runs out of time has not read them in vain."""

_EVENT: TypeAdapter[Event] = TypeAdapter(Event)


class _Checkpoint(BaseModel):
    layout: int = LAYOUT
    length: int = 0
    """How many events it sums up."""
    checksum: str = ""
    """Of the last of them, by which it is known to belong to the journal beside it."""
    highest_listed: int = 0
    damaged: list[int] = []
    history: History = History()


class JobJournal:
    def __init__(self, state: str) -> None:
        self.store = open_store(state)
        self.was_damaged = False
        """Whether this reading met damage that no earlier one had."""
        self._read = self._checkpoint() or _Checkpoint(highest_listed=self._highest_listed())
        self._catch_up()

    @property
    def history(self) -> History:
        return self._read.history

    @property
    def length(self) -> int:
        return self._read.length

    @property
    def damaged(self) -> list[str]:
        return [f"{self.store.location}/{event_name(number)}" for number in self._read.damaged]

    @classmethod
    def existing(cls, state: str) -> JobJournal:
        journal = cls(state)
        if not journal.length:
            raise InputError(
                f"{journal.store.location} holds no runs. Give the --state that the job runs with."
            )
        return journal

    @property
    def warnings(self) -> list[str]:
        if not (damaged := self._read.damaged):
            rebuilt = f"{self.store.location}/{CHECKPOINT} was damaged, and is rebuilt."
            return [rebuilt] if self.was_damaged else []
        return [
            f"{self.store.location} has {count(len(damaged), 'damaged or missing event')}, such as "
            f"{event_name(damaged[-1])}. The rest are used. If you restore any, delete {CHECKPOINT}."
        ]

    def attempts(self) -> Iterator[History]:
        """Yields the history, and again with the other writer's events after each `try_append` that lost."""
        for _ in range(MOST_RACES):
            yield self.history
            self._catch_up()
        raise StorageError(f"Cannot write to {self.store.location}: other writers were always first.")

    def try_append(self, event: Event) -> bool:
        """Returns whether it was written, which it is only if no event has come since the last one read."""
        data = _stored(event)
        if is_written := self.store.create(event_name(self.length + 1), data):
            self._apply(data)
            self._save()
        return is_written

    def append(self, event: Event) -> None:
        """For an event that holds whatever came before it."""
        for _ in self.attempts():
            if self.try_append(event):
                return

    def rewrite(self, events: Mapping[int, Event]) -> None:
        """Put these in the place of the events with their numbers. The checkpoint starts afresh."""
        for number, event in events.items():
            self.store.replace(event_name(number), _stored(event))
        self.store.replace(CHECKPOINT, _Checkpoint().model_dump_json().encode())

    def event(self, number: int) -> Event | None:
        return self._parsed(self.store.read(event_name(number)), number)

    def profile(self, number: int) -> str:
        return event.profile if isinstance(event := self.event(number), Ended) else ""

    def _checkpoint(self) -> _Checkpoint | None:
        if (data := self.store.read(CHECKPOINT)) is None:
            return None
        try:
            found = _Checkpoint.model_validate_json(data)
        except ValidationError:
            self.was_damaged = True
            return None
        is_usable = found.length and found.layout == LAYOUT
        return (
            found
            if is_usable and found.checksum == _checksum(self.store.read(event_name(found.length)))
            else None
        )

    def _highest_listed(self) -> int:
        stems = (name.removesuffix(".json") for name in self.store.names(EVENTS))
        return max((int(stem) for stem in stems if len(stem) == 8 and stem.isdecimal()), default=0)

    def _catch_up(self) -> None:
        while True:
            data = self.store.read(event_name(self.length + 1))
            if data is None and self.length >= self._read.highest_listed:
                return
            self._apply(data)
            if self.length % CHECKPOINT_EVERY == 0:
                self._save()

    def _apply(self, data: bytes | None) -> None:
        number = self.length + 1
        if event := self._parsed(data, number):
            self.history.apply(event)
        else:
            self._read.damaged.append(number)
            self.was_damaged = True
        self._read.length, self._read.checksum = number, _checksum(data)

    def _parsed(self, data: bytes | None, number: int) -> Event | None:
        with suppress(ValidationError):
            if (version := Versioned.model_validate_json(data or b"").format) > FORMAT:
                where = f"{self.store.location}/{event_name(number)}"
                raise InputError(f"{where} has format {version}. Upgrade sparktune to open it.")
            return _EVENT.validate_json(data or b"")
        return None

    def _save(self) -> None:
        """An older checkpoint, or none, only leaves the next reader more to read."""
        with suppress(StorageError):
            self.store.replace(CHECKPOINT, self._read.model_dump_json().encode())


def _stored(event: Event) -> bytes:
    """Two writers may decide on the same event, and the store tells them apart by their data."""
    return to_json({**event.model_dump(), "write": uuid.uuid4().hex}, inf_nan_mode="null") + b"\n"


def event_name(number: int) -> str:
    return f"{EVENTS}/{number:08}.json"


def _checksum(data: bytes | None) -> str:
    return hashlib.sha256(data or b"").hexdigest()[:16]
