"""spec/fold/messages.md: starting, ending, annotating and removing messages."""

from . import holding, owners
from .store import ParkError, Store, entry
from .values import Object, merge, pick

_MEMBERS = (
    "id",
    "role",
    "turnId",
    "threadId",
    "candidateIndex",
    "agentId",
    "agentName",
    "agentRole",
    "noticeSource",
    "model",
    "extensions",
)
_STREAMED_KINDS = ("text", "reasoning", "tool-call")


def start(store: Store, event: Object) -> None:
    """`message.start`."""
    turn_id = event["turnId"]
    if store.is_closed(turn_id):
        raise ParkError("turn-closed")
    if event["id"] in store.messages:
        raise ParkError("message-id-reused")
    message: Object = pick(event, *_MEMBERS) | {"content": []}
    store.messages[event["id"]] = store.pointers[turn_id, event.get("candidateIndex", 0)] = message
    if store.known_thread(turn_id) is None:
        store.seen[turn_id] = event["threadId"]
    holding.release(store, turn_id)
    holding.meet_thread(store, event["threadId"])


def end(store: Store, event: Object) -> None:
    """`message.end`."""
    store.seals.add(event["id"])
    if message := store.messages.get(event["id"]):
        message.update(pick(event, "usage"))
        _take_pointer(store, message)


def metadata(store: Store, event: Object) -> None:
    """`message.metadata`."""
    if message := note_target(store, event):
        merge(message, event, "metadata")


def note_target(store: Store, event: Object) -> Object | None:
    """The message that an event's metadata is for. Reports the event if there is none."""
    if "messageId" in event:
        message = owners.named_message(store, event)
    else:
        turn_id = owners.stated_turn(store, event)
        message = None if turn_id is None else store.pointers.get((turn_id, 0))
    if message is None:
        store.ignored.append(entry("metadata-homeless", event["seq"]))
    return message


def remove(store: Store, event: Object) -> None:
    """`message.remove`."""
    member, wanted = ("turnId", event["turnId"]) if event["id"] == "*" else ("id", event["id"])
    for message in [each for each in store.messages.values() if each.get(member) == wanted]:
        _delete(store, message)


def _delete(store: Store, message: Object) -> None:
    del store.messages[message["id"]]
    store.seals.discard(message["id"])
    for key in [key for key, position in store.positions.items() if position.message is message]:
        del store.positions[key]
        if key.kind in _STREAMED_KINDS:
            store.used_ids.discard(key.id)
    if slot := _take_pointer(store, message):
        for other in store.messages.values():
            if _slot(other) == slot and other["id"] not in store.seals:
                store.pointers[slot] = other


def _take_pointer(store: Store, message: Object) -> tuple[str, float] | None:
    """Removes the pointer that names the message, if one does, and says which it was."""
    slot = _slot(message)
    if slot is None or store.pointers.get(slot) is not message:
        return None
    del store.pointers[slot]
    return slot


def _slot(message: Object) -> tuple[str, float] | None:
    return (message["turnId"], message.get("candidateIndex", 0)) if "turnId" in message else None
