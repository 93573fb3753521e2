"""spec/fold/README.md: the fold, what a reducer remembers beside it, and the terms built on both."""

from dataclasses import dataclass, field
from typing import NamedTuple

from .values import Json, Object, repair


class ParkError(Exception):
    """Parks the reducer. A rule raises it before its first write."""

    def __init__(self, rule: str) -> None:
        """`rule` is the id of the rule that parks."""
        super().__init__(rule)
        self.rule = rule


class BlockKey(NamedTuple):
    """The name of a position. Only `data` blocks have a `message_id`, since their ids are kept for each message."""

    kind: str
    id: str
    message_id: str | None = None


@dataclass
class Position:
    """Where a block is, and what it has been fed that the fold does not show."""

    message: Object
    index: int
    fragments: str | None = None
    first_half: str = ""

    @property
    def block(self) -> Object:
        """The block itself."""
        block: Object = self.message["content"][self.index]
        return block

    def append_text(self, delta: str) -> None:
        """Appends to the block's text, joining a surrogate pair that was cut in two."""
        tail = self.first_half + delta
        text = self.block["text"]
        self.block["text"] = (text[:-1] if self.first_half else text) + repair(tail)
        self.first_half = tail[-1] if "\ud800" <= tail[-1:] <= "\udbff" else ""


@dataclass
class HeldTurn:
    """The events that wait for one turn's thread, in order of arrival."""

    events: list[Object] = field(default_factory=list)
    nested: Object | None = None
    """For a held nested turn: its record so far, which lacks the thread and the landings."""


@dataclass
class Store:
    """Everything that the rules of the event types read and write."""

    messages: dict[str, Object] = field(default_factory=dict)
    turns: dict[str, Object] = field(default_factory=dict)
    artifacts: dict[str, Object] = field(default_factory=dict)
    memory: dict[tuple[str, str], Object] = field(default_factory=dict)
    shared: Object = field(default_factory=dict)
    """Has the member `state` once an event has set it."""

    pointers: dict[tuple[str, float], Object] = field(default_factory=dict)
    seals: set[str] = field(default_factory=set)
    positions: dict[BlockKey, Position] = field(default_factory=dict)
    used_ids: set[str] = field(default_factory=set)
    finals: set[str] = field(default_factory=set)
    seen: dict[str, str | None] = field(default_factory=dict)
    adoptable: set[str] = field(default_factory=set)
    held: dict[str, HeldTurn] = field(default_factory=dict)
    armed: set[str] = field(default_factory=set)
    first_thread: str | None = None

    dropped: list[Object] = field(default_factory=list)
    ignored: list[Object] = field(default_factory=list)

    def fold(self) -> Object:
        """The `result`."""
        return {
            "messages": list(self.messages.values()),
            "artifacts": list(self.artifacts.values()),
            "memory": list(self.memory.values()),
            "turns": list(self.turns.values()),
        } | self.shared

    def record(self, turn_id: str) -> Object | None:
        """A turn's record, be it in the fold or that of a held nested turn."""
        if turn_id in self.turns:
            return self.turns[turn_id]
        return self.held[turn_id].nested if turn_id in self.held else None

    def is_closed(self, turn_id: str) -> bool:
        """Whether the turn's record has an outcome."""
        return "outcome" in (self.record(turn_id) or {})

    def open_turns(self) -> list[str]:
        """The ids of the open turns. Every turn with a record is seen."""
        return [turn_id for turn_id in self.seen if not self.is_closed(turn_id)]

    def known_thread(self, turn_id: str) -> str | None:
        """The thread of the turn's record or, with no record, the one in *seen*."""
        return self.turns[turn_id]["threadId"] if turn_id in self.turns else self.seen.get(turn_id)

    def is_shut(self, message: Object) -> bool:
        """Whether the message is sealed or its turn is closed."""
        return message["id"] in self.seals or ("turnId" in message and self.is_closed(message["turnId"]))


def entry(rule: str, seq: Json) -> Object:
    """An entry of `dropped` or `ignored`, or the value of `resync`."""
    return {"rule": rule, "seq": seq}
