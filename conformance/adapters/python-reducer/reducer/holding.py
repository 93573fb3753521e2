"""Events that wait for their turn's thread: spec/fold/records.md, "Holding", and the rule nested-held."""

from . import records
from .store import HeldTurn, ParkError, Store, entry
from .values import Object

_MAX_TURNS = 64
_MAX_LANDINGS = 1024


def is_display(event: Object) -> bool:
    """Whether the event is of the group that has caps of its own and survives a snapshot."""
    return bool(event["type"] == "display.required")


def hold(store: Store, turn_id: str, event: Object) -> HeldTurn:
    """Holds an event, or parks if that would pass a cap."""
    group = [
        (held_id, other)
        for held_id, held in store.held.items()
        for other in held.events
        if is_display(other) == is_display(event)
    ] + [(turn_id, event)]
    turns = len({held_id for held_id, _ in group})
    landings = sum(other["type"] in records.LANDINGS for _, other in group)
    if turns > _MAX_TURNS or landings > _MAX_LANDINGS:
        raise ParkError("hold-limit")
    held = store.held.setdefault(turn_id, HeldTurn())
    held.events.append(event)
    return held


def ensure_record(store: Store, turn_id: str) -> Object:
    """The record of a turn whose thread is known, added if there is none."""
    return store.turns.setdefault(turn_id, {"turnId": turn_id, "threadId": store.known_thread(turn_id)})


def nested_thread(store: Store, turn_id: str, parent_id: str) -> str | None:
    """The thread that a new nested record gets."""
    threads = (store.known_thread(turn_id), store.known_thread(parent_id), store.first_thread)
    return next((thread for thread in threads if thread is not None), None)


def release(store: Store, turn_id: str) -> None:
    """Lands what the turn holds, if it holds anything and a thread can be found for it."""
    held = store.held.get(turn_id)
    if held is None:
        return
    if held.nested is not None:
        store.seen[turn_id] = nested_thread(store, turn_id, held.nested["parentTurnId"])
    if store.known_thread(turn_id) is not None:
        for event in store.held.pop(turn_id).events:
            records.write(ensure_record(store, turn_id), event)


def meet_thread(store: Store, thread_id: str) -> None:
    """Sets *first thread* if it is empty, which releases the held nested turns."""
    if store.first_thread is None:
        store.first_thread = thread_id
        release_all(store)


def release_all(store: Store) -> None:
    """Releases each turn that can be, in the order in which they were first held."""
    for turn_id in list(store.held):
        release(store, turn_id)


def still_held(store: Store) -> list[Object]:
    """The last entries of `dropped`."""
    seqs = sorted(event["seq"] for held in store.held.values() for event in held.events)
    return [entry("record-held", seq) for seq in seqs]
