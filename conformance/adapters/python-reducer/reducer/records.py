"""What each event writes to a turn's record: spec/fold/records.md, and the terminals of spec/fold/turns.md."""

from .values import Json, Object, pick

LANDINGS = ("source", "handoff", "guardrail.result", "display.required", "prompt.blocked", "agent.capabilities")
TERMINALS = ("turn.done", "turn.error", "turn.abort")


def write(record: Object, event: Object) -> None:
    """Applies a record event, a terminal or a `subagent.start` to a record."""
    if event["type"] in LANDINGS:
        _land(record, event)
    elif event["type"] in TERMINALS:
        _close(record, event)
    else:
        record.setdefault("parentTurnId", event["parentTurnId"])


def _land(record: Object, event: Object) -> None:
    match event["type"]:
        case "source":
            _add(record, "sourceIds", event["sourceId"])
            _add(record, "sources", pick(event, "sourceId", "source", "chunkIndex", "providerMetadata"))
        case "handoff":
            _add(record, "handoffs", pick(event, "kind", "fromAgentId", "toAgentId", "toAgentName"))
        case "guardrail.result":
            _add(record, "guardrails", pick(event, "target", "passed", "action", "reason", "guardrailName", "safety"))
        case "display.required":
            _add(record, "displayRequired", pick(event, "provider", "html"))
        case "prompt.blocked":
            record["promptBlocked"] = pick(event, "reason", "reasonRaw", "safety")
            if "safety" in event:
                record.setdefault("safety", []).extend(event["safety"])
        case "agent.capabilities":
            record["capabilities"] = event["capabilities"]


def _close(record: Object, event: Object) -> None:
    match event["type"]:
        case "turn.done":
            record.update(pick(event, "outcome", "finishReason", "finishReasonRaw", "usage", "safety", "taskState"))
            if is_paused(event):
                record["asks"] = event["outcome"]["asks"]
        case "turn.error":
            record.update(pick(event, "usage"), outcome={"type": "error"} | pick(event, "message", "code", "retriable"))
        case "turn.abort":
            record["outcome"] = {"type": "aborted"} | pick(event, "reason")


def is_paused(holder: Object) -> bool:
    """Whether a record or a `turn.done` has a paused outcome."""
    return "outcome" in holder and holder["outcome"]["type"] == "paused"


def _add(record: Object, name: str, item: Json) -> None:
    record.setdefault(name, []).append(item)
