"""spec/fold/turns.md, and where a record event lands."""

from . import holding, messages, owners, records
from .store import ParkError, Store, entry
from .values import Object, pick


def start(store: Store, event: Object) -> None:
    """`turn.start`."""
    turn_id = event["turnId"]
    store.seen[turn_id] = event["threadId"]
    store.adoptable.add(turn_id)
    holding.ensure_record(store, turn_id).update(pick(event, "threadId", "trigger"))
    holding.release(store, turn_id)
    if store.is_closed(turn_id):
        store.armed.add(turn_id)
    holding.meet_thread(store, event["threadId"])


def start_nested(store: Store, event: Object) -> None:
    """`subagent.start`."""
    turn_id = event["turnId"]
    thread_id = holding.nested_thread(store, turn_id, event["parentTurnId"])
    if thread_id is None and store.record(turn_id) is None:
        holding.hold(store, turn_id, event).nested = pick(event, "parentTurnId")
    store.seen[turn_id] = thread_id
    store.adoptable.add(turn_id)
    if thread_id is not None:
        records.write(holding.ensure_record(store, turn_id), event)
        holding.release(store, turn_id)


def close(store: Store, event: Object) -> str | None:
    """A terminal. Returns the turn if it folded."""
    is_done = event["type"] == "turn.done"
    turn_id: str = event["turnId"] if is_done else owners.require_turn(store, event)
    record = store.record(turn_id)
    if record is None:
        if store.known_thread(turn_id) is None:
            store.dropped.append(entry("terminal-unseen", event["seq"]))
            return None
        record = holding.ensure_record(store, turn_id)
    is_refresh = is_done and turn_id in store.armed and records.is_paused(record) and records.is_paused(event)
    if "outcome" in record and not is_refresh:
        raise ParkError("one-terminal")
    records.write(record, event)
    if turn_id in store.held:
        store.held[turn_id].events.append(event)
    if is_done and "messageMetadata" in event and (message := messages.note_target(store, event)):
        message["messageMetadata"] = event["messageMetadata"]
    store.armed.discard(turn_id)
    store.pointers = {slot: message for slot, message in store.pointers.items() if slot[0] != turn_id}
    return turn_id


def land(store: Store, event: Object) -> None:
    """A record event."""
    turn_id = owners.require_turn(store, event)
    if store.known_thread(turn_id) is None:
        holding.hold(store, turn_id, event)
    else:
        records.write(holding.ensure_record(store, turn_id), event)
