"""spec/fold/README.md: the main loop, sequence, parking and recovery."""

from collections.abc import Callable

from . import blocks, holding, messages, records, results, snapshots, state, turns
from .ingest import Accepted, Rejected, ingest
from .session import Session
from .store import ParkError, Store, entry
from .values import Object

_RULES: dict[str, Callable[[Store, Object], None]] = {
    "turn.start": turns.start,
    "subagent.start": turns.start_nested,
    **dict.fromkeys(records.LANDINGS, turns.land),
    "message.start": messages.start,
    "message.end": messages.end,
    "message.metadata": messages.metadata,
    "message.remove": messages.remove,
    "messages.snapshot": snapshots.replace,
    "text.start": blocks.text_start,
    "text.delta": blocks.delta,
    "text.end": blocks.text_end,
    "reasoning.start": blocks.reasoning_start,
    "reasoning.delta": blocks.delta,
    "reasoning.end": blocks.reasoning_end,
    "reasoning.opaque": blocks.opaque,
    "reasoning.opaque.delta": blocks.opaque_delta,
    "content.block": blocks.whole,
    "tool.start": blocks.call_start,
    "tool.args.delta": blocks.arguments_delta,
    "tool.args.assembled": blocks.arguments_assembled,
    "tool.done": results.done,
    "state.snapshot": state.state_snapshot,
    "state.delta": state.state_delta,
    "memory.write": state.memory_write,
    "artifact.start": state.artifact_start,
    "artifact.delta": state.artifact_delta,
}


class Reducer:
    """Folds one stream."""

    def __init__(self) -> None:
        """Starts with an empty fold."""
        self._store = Store()
        self._session = Session(self._store)
        self._last: int | None = None
        self._resync: Object | None = None
        self._parked_on_state = False

    def push(self, text: str) -> None:
        """Takes the JSON text of one event."""
        verdict = ingest(text)
        match verdict:
            case None:
                self._store.dropped.append(entry("envelope", None))
            case Accepted(event={"type": "messages.snapshot"}):
                self._resume(verdict.seq)
                self._apply(verdict)
            case Accepted(event={"type": "state.snapshot"}):
                self._recover_state(verdict)
            case _ if self._resync is not None:
                self._discard(verdict)
            case _:
                self._take(verdict)

    def output(self) -> Object:
        """What a reducer returns. It shares its values with the reducer, so read it before the next `push`."""
        return {
            "result": self._store.fold(),
            "needsResync": self._resync is not None,
            "dropped": self._store.dropped + holding.still_held(self._store),
            "ignored": self._store.ignored,
            "session": self._session.view(),
        } | ({"resync": self._resync} if self._resync else {})

    def _take(self, verdict: Accepted | Rejected) -> None:
        if rule := self._sequence_fault(verdict.seq):
            self._park(rule, verdict.seq)
            return
        self._resume(verdict.seq)
        if isinstance(verdict, Accepted):
            self._apply(verdict)
        else:
            report = self._store.ignored if verdict.rule == "unknown-event" else self._store.dropped
            report.append(entry(verdict.rule, verdict.seq))

    def _discard(self, verdict: Accepted | Rejected) -> None:
        is_delta = isinstance(verdict, Accepted) and verdict.event["type"] == "state.delta"
        self._parked_on_state &= is_delta and verdict.seq - 1 == self._last
        self._last = verdict.seq

    def _recover_state(self, snapshot: Accepted) -> None:
        self._apply(snapshot)
        if rule := self._sequence_fault(snapshot.seq):
            self._park(rule, snapshot.seq)
        elif self._resync is None or self._parked_on_state:
            self._resume(snapshot.seq)
        elif snapshot.seq == 0:
            self._start_invoke()

    def _apply(self, accepted: Accepted) -> None:
        event, first_entry = accepted.event, len(self._store.ignored)
        try:
            if event["type"] in _RULES:
                _RULES[event["type"]](self._store, event)
            elif event["type"] in records.TERMINALS and (turn_id := turns.close(self._store, event)) is not None:
                self._session.turn_closed(turn_id)
        except ParkError as park:
            self._park(park.rule, accepted.seq)
            self._parked_on_state = event["type"] == "state.delta"
            return
        self._session.observe(event)
        if accepted.had_proto_key:
            self._store.ignored.insert(first_entry, entry("proto-key", accepted.seq))

    def _sequence_fault(self, seq: int) -> str | None:
        if self._last is None or seq in (0, self._last + 1):
            return None
        return "seq-gap" if seq > self._last else "seq-repeat"

    def _resume(self, seq: int) -> None:
        self._last, self._resync, self._parked_on_state = seq, None, False
        if seq == 0:
            self._start_invoke()

    def _start_invoke(self) -> None:
        self._store.used_ids.clear()
        self._store.finals.clear()

    def _park(self, rule: str, seq: int) -> None:
        self._resync = self._resync or entry(rule, seq)
        self._parked_on_state = False
        self._session.stale = True
