"""spec/fold/snapshots.md."""

from . import holding, state
from .store import HeldTurn, Store, entry
from .values import Object, pick


def replace(store: Store, event: Object) -> None:
    """`messages.snapshot`."""
    store.messages = _by_id(event["messages"], "id")
    store.pointers.clear()
    store.seals.clear()
    store.positions.clear()
    _replace_turns(store, event)
    if "turns" in event:
        _discard_held(store)
    holding.release_all(store)
    if "artifacts" in event:
        store.artifacts = _by_id(event["artifacts"], "artifactId")
    if "memory" in event:
        shared = {key: record for key, record in store.memory.items() if record["scope"] != "thread"}
        store.memory = shared | {state.memory_key(each): each for each in event["memory"] if each["scope"] == "thread"}


def _by_id(items: list[Object], member: str) -> dict[str, Object]:
    return {item[member]: item for item in items}


def _replace_turns(store: Store, event: Object) -> None:
    if "turns" in event:
        store.turns = _by_id(event["turns"], "turnId")
        store.seen = {turn_id: record["threadId"] for turn_id, record in store.turns.items()}
    named: dict[str, str | None] = {}
    for message in event["messages"]:
        if "turnId" in message and named.get(message["turnId"]) is None:
            named[message["turnId"]] = message.get("threadId")
    store.seen.update(named)
    store.adoptable = set(store.turns)
    if store.first_thread is None:
        carried = event.get("turns", []) + event["messages"]
        store.first_thread = next((each["threadId"] for each in carried if "threadId" in each), None)


def _discard_held(store: Store) -> None:
    """Leaves only the `display.required` events that the snapshot does not carry."""
    before, store.held = store.held, {}
    for turn_id, held in before.items():
        carried = [_display(each) for each in store.turns.get(turn_id, {}).get("displayRequired", [])]
        for event in held.events:
            if not holding.is_display(event):
                store.dropped.append(entry("record-discarded", event["seq"]))
            elif _display(event) in carried:
                carried.remove(_display(event))
            else:
                store.held.setdefault(turn_id, HeldTurn()).events.append(event)


def _display(holder: Object) -> Object:
    return pick(holder, "provider", "html")
