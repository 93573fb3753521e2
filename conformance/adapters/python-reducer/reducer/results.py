"""spec/fold/tools.md: where a result goes, and what it holds."""

from . import blocks, owners
from .store import BlockKey, ParkError, Store
from .values import Object, merge, pick

_PAYLOAD = (
    "content",
    "outcome",
    "isError",
    "structuredContent",
    "uiData",
    "sideData",
    "errorText",
    "errorCode",
    "pendingInput",
)
_LABELS = ("_meta", "toolMetadata", "dynamic")


def done(store: Store, event: Object) -> None:
    """`tool.done`."""
    key = BlockKey("tool-result", event["toolCallId"])
    if key.id in store.finals:
        raise ParkError("result-after-final")
    if position := store.positions.get(key):
        owners.require_not_shut(store, position.message)
    else:
        position = blocks.append(_home(store, event), {"type": "tool-result", "toolCallId": key.id})
    block = position.block
    for name in (*_PAYLOAD, "preliminary"):
        block.pop(name, None)
    block.update(pick(event, *_PAYLOAD, *_LABELS))
    merge(block, event, "providerMetadata")
    if event.get("more"):
        block["preliminary"] = True
        store.positions[key] = position
    else:
        store.positions.pop(key, None)
        store.finals.add(key.id)


def _home(store: Store, event: Object) -> Object:
    """The message for a new result, adopted if need be."""
    if "messageId" not in event:
        return owners.require_message(store, event)
    adopted = {"id": event["messageId"], "role": "tool", "content": []}
    owners.require_not_shut(store, owners.named_message(store, event) or adopted)
    turn_id = owners.require_turn(store, event)
    if store.is_closed(turn_id):
        raise ParkError("turn-closed")
    thread_id = store.known_thread(turn_id)
    if turn_id not in store.adoptable or thread_id is None:
        raise ParkError("adoption-needs-opener")
    return store.messages.setdefault(event["messageId"], adopted | {"turnId": turn_id, "threadId": thread_id})
