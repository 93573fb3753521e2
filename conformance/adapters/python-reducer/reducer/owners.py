"""spec/fold/README.md, "Owners": the message or turn that an event belongs to."""

from .store import ParkError, Store
from .values import Object


def named_message(store: Store, event: Object) -> Object | None:
    """The message in the fold that the event's `messageId` names."""
    return store.messages.get(event["messageId"]) if "messageId" in event else None


def stated_turn(store: Store, event: Object) -> str | None:
    """The event's `turnId` or, without one, the sole open turn."""
    candidates: list[str] = [event["turnId"]] if "turnId" in event else store.open_turns()
    return candidates[0] if len(candidates) == 1 else None


def find_turn(store: Store, event: Object) -> str | None:
    """The turn of the named message, else the stated turn."""
    turn_id: str | None = (named_message(store, event) or {}).get("turnId")
    return stated_turn(store, event) if turn_id is None else turn_id


def require_turn(store: Store, event: Object) -> str:
    """As `find_turn`, but parks if there is none."""
    turn_id = find_turn(store, event)
    if turn_id is None:
        raise ParkError("owner-unresolved")
    return turn_id


def require_message(store: Store, event: Object) -> Object:
    """The message that a new block goes to."""
    message = named_message(store, event)
    if message is None:
        turn_id = require_turn(store, event)
        if store.is_closed(turn_id):
            raise ParkError("turn-closed")
        message = store.pointers.get((turn_id, event.get("candidateIndex", 0)))
    if message is None:
        raise ParkError("message-not-open")
    require_not_shut(store, message)
    return message


def require_not_shut(store: Store, message: Object) -> None:
    """Parks if the message is shut."""
    if store.is_shut(message):
        raise ParkError("message-shut")
