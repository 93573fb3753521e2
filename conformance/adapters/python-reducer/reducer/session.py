"""spec/lifecycle.md: the `session` view."""

from dataclasses import dataclass, field
from typing import NamedTuple

from . import outcomes, owners, records
from .store import Store, entry
from .values import Object, pick

_TASK_MEMBERS = ("taskId", "taskType", "status", "description", "toolCallId", "parentTaskId", "report")
_CHANGE_ROOT_TURNS = ("turn.start", "subagent.start", "message.start", "messages.snapshot", *records.TERMINALS)


class _Ask(NamedTuple):
    turn_id: str
    call_id: str | None


@dataclass
class Session:
    """Watches the events that fold."""

    store: Store
    stale: bool = False
    _open_roots: set[str] = field(default_factory=set)
    _asks: dict[str, _Ask] = field(default_factory=dict)
    _commands: dict[str, Object] = field(default_factory=dict)
    _tasks: dict[str, Object] = field(default_factory=dict)
    _delivery_pending: bool = False
    _waiting_outcomes: dict[str, Object] = field(default_factory=dict)
    _outcomes: dict[str, Object] = field(default_factory=dict)
    _generations: dict[str, Object] = field(default_factory=dict)

    def view(self) -> Object:
        """The value of `session`."""
        state = self._state()
        return {
            "state": state,
            "commands": list(self._commands.values()),
            "tasks": list(self._tasks.values()),
            "drained": state == "ended" or not self._has_work(),
            "outcomes": self._outcomes,
            "generations": list(self._generations.values()),
        } | ({"stale": True} if self.stale else {})

    def turn_closed(self, turn_id: str) -> None:
        """Takes note that a terminal folded."""
        if turn_id in self._waiting_outcomes:
            self._outcomes[turn_id] = self._waiting_outcomes.pop(turn_id)

    def observe(self, event: Object) -> None:
        """Takes note of an event that the reducer has applied."""
        if event["type"] in _CHANGE_ROOT_TURNS:
            self._follow_root_turns()
        elif event["type"] == "hitl.ask":
            turn_id = owners.find_turn(self.store, event)
            if turn_id in self._open_roots:
                self._asks[event["askId"]] = _Ask(turn_id, event.get("toolCallId"))
        elif event["type"] == "tool.done" and not event.get("more"):
            self._asks = {key: ask for key, ask in self._asks.items() if ask.call_id != event["toolCallId"]}
        else:
            self._observe_extension(event)

    def _observe_extension(self, event: Object) -> None:
        match event["type"]:
            case "ext.turnfold.ask":
                self._asks.pop(event["askId"], None)
            case "ext.turnfold.command":
                self._commands.setdefault(event["commandId"], {}).update(pick(event, "commandId", "state", "turnId"))
            case "ext.turnfold.task":
                self._tasks.setdefault(event["taskId"], {}).update(pick(event, *_TASK_MEMBERS))
                self._delivery_pending |= event.get("status") in ("completed", "failed") and not self._open_roots
            case "ext.turnfold.outcome":
                turn_id = event["turnId"]
                self._waiting_outcomes[turn_id] = outcomes.merged(self._waiting_outcomes.get(turn_id), event)
            case "ext.turnfold.generation":
                self._change_generation(event)
            case "ext.turnfold.declaration":
                self._declare(event)
            case "ext.turnfold.catch-up":
                self.stale |= event.get("stale", False)

    def _follow_root_turns(self) -> None:
        now = {turn for turn in self.store.open_turns() if "parentTurnId" not in (self.store.record(turn) or {})}
        if now - self._open_roots:
            self._asks.clear()
            self._delivery_pending = False
        self._asks = {key: ask for key, ask in self._asks.items() if ask.turn_id in now}
        self._open_roots = now

    def _change_generation(self, event: Object) -> None:
        known = self._generations.get(event["generationId"])
        if event["phase"] == "started" and known is None:
            fresh = {"ended": False, "taskState": "active", "taskStateScope": "current"}
            self._generations[event["generationId"]] = pick(event, "generationId") | fresh
        elif event["phase"] == "ended" and known is not None and not known["ended"]:
            known.update(ended=True, taskStateScope="historical")
        else:
            self.store.ignored.append(entry("generation-order", event["seq"]))

    def _declare(self, event: Object) -> None:
        if live := [each for each in self._generations.values() if not each["ended"]]:
            live[-1].update(taskState=event["taskState"], taskStateUpdatedAt=event["at"])
        else:
            self.store.ignored.append(entry("declaration-live", event["seq"]))

    def _last_root_record(self) -> Object:
        if self._open_roots - self.store.turns.keys():
            return {}
        return next((each for each in reversed(self.store.turns.values()) if "parentTurnId" not in each), {})

    def _state(self) -> str:
        if self._generations and next(reversed(self._generations.values()))["ended"]:
            return "ended"
        if self._asks or records.is_paused(self._last_root_record()):
            return "waiting"
        return "working" if self._open_roots else "idle"

    def _has_work(self) -> bool:
        return (
            bool(self._open_roots)
            or self._last_root_record().get("finishReason") == "tool_call"
            or any(command["state"] in ("queued", "started") for command in self._commands.values())
            or any(
                task.get("taskType") == "subagent" and task.get("status") in ("pending", "running", "paused")
                for task in self._tasks.values()
            )
            or self._delivery_pending
        )
