"""spec/fold/messages.md, streamed and whole blocks, and the calls of spec/fold/tools.md."""

from . import owners
from .store import BlockKey, ParkError, Position, Store
from .values import Object, merge, pick, repair

_CALL_MEMBERS = (
    "toolCallId",
    "name",
    "serverName",
    "providerExecuted",
    "title",
    "toolMetadata",
    "itemId",
    "uiVisibility",
    "providerMetadata",
)


def append(message: Object, block: Object) -> Position:
    """Adds a block at the end of a message."""
    message["content"].append(block)
    return Position(message, len(message["content"]) - 1)


def text_start(store: Store, event: Object) -> None:
    """`text.start`."""
    _start(store, event, {"type": "text", "text": ""} | pick(event, "phase", "providerMetadata", "_meta"))


def reasoning_start(store: Store, event: Object) -> None:
    """`reasoning.start`."""
    members = pick(event, "phase", "itemId", "providerMetadata", "_meta")
    _start(store, event, {"type": "reasoning", "text": ""} | members)


def call_start(store: Store, event: Object) -> None:
    """`tool.start`."""
    _start(store, event, {"type": "tool-call", "input": {}} | pick(event, *_CALL_MEMBERS))


def delta(store: Store, event: Object) -> None:
    """`text.delta` and `reasoning.delta`."""
    position = _position(store, event)
    position.append_text(event["delta"])
    merge(position.block, event, "providerMetadata")


def text_end(store: Store, event: Object) -> None:
    """`text.end`."""
    if _key(event) in store.positions:
        _update(store, event, "phase", "citations")


def reasoning_end(store: Store, event: Object) -> None:
    """`reasoning.end`."""
    if _key(event) in store.positions:
        _update(store, event, "phase", "provider")


def opaque_delta(store: Store, event: Object) -> None:
    """`reasoning.opaque.delta`."""
    position = _position(store, event)
    position.fragments = (position.fragments or "") + event["delta"]


def opaque(store: Store, event: Object) -> None:
    """`reasoning.opaque`."""
    position = _position(store, event)
    value = event["value"] if position.fragments is None else repair(position.fragments)
    position.fragments = None
    position.block.update(pick(event, "itemId"), opaque=pick(event, "kind", "provider") | {"value": value})


def arguments_delta(store: Store, event: Object) -> None:
    """`tool.args.delta`: checked, and not kept."""
    _position(store, event)


def arguments_assembled(store: Store, event: Object) -> None:
    """`tool.args.assembled`."""
    _update(store, event, "input", "signature", "title", "toolMetadata")


def whole(store: Store, event: Object) -> None:
    """`content.block`."""
    block = event["block"]
    is_data = block["type"] == "data"
    if event.get("transient") or (is_data and block.get("transient")):
        return
    message = owners.require_message(store, event)
    if not (is_data and "id" in block):
        append(message, block)
    elif (key := BlockKey("data", block["id"], message["id"])) in store.positions:
        message["content"][store.positions[key].index] = block
    else:
        store.positions[key] = append(message, block)


def _key(event: Object) -> BlockKey:
    family = event["type"].partition(".")[0]
    return BlockKey("tool-call", event["toolCallId"]) if family == "tool" else BlockKey(family, event["id"])


def _start(store: Store, event: Object, block: Object) -> None:
    key = _key(event)
    if key.id in store.used_ids:
        raise ParkError("block-id-reused")
    store.positions[key] = append(owners.require_message(store, event), block)
    store.used_ids.add(key.id)


def _position(store: Store, event: Object) -> Position:
    position = store.positions.get(_key(event))
    if position is None:
        raise ParkError("block-unknown")
    owners.require_not_shut(store, position.message)
    return position


def _update(store: Store, event: Object, *members: str) -> None:
    block = _position(store, event).block
    block.update(pick(event, *members))
    merge(block, event, "providerMetadata")
