"""What the Python adapters share: the adapter protocol, and a transport that never reaches the network."""

import base64
import json
import sys
from collections.abc import Callable, Mapping
from importlib.metadata import version

import httpx2

BASE_URL = "http://replay.invalid"

Facts = dict[str, object]
Reader = Callable[[httpx2.Client], Facts]


def finish_of(names: Mapping[str, str], native: str | None) -> str:
    """Maps a native finish reason. A body with none was cut, which a caller can see, so that is a fair answer."""
    if not native:
        raise EOFError("no finish reason")
    return names.get(native, "other")


def usage_of(input_tokens: int | None, output_tokens: int | None, cache_read_tokens: int | None) -> Facts:
    """The counters that the SDK reported."""
    counters = {"inputTokens": input_tokens, "outputTokens": output_tokens, "cacheReadTokens": cache_read_tokens}
    return {name: count for name, count in counters.items() if count is not None}


def serve(package: str, facts: list[str], readers: Mapping[str, Reader]) -> None:
    """Answers the kit until standard input ends. There is one reader for each format."""
    hello = {"name": f"{package} (PyPI)", "version": version(package), "roles": ["normalizer"], "facts": facts}
    for line in sys.stdin.buffer:
        request = json.loads(line)
        if request["op"] == "hello":
            reply: Mapping[str, object] = hello | {"formats": list(readers)}
        else:
            reply = _read(readers[request["format"]], request["chunks"])
        print(json.dumps(reply), flush=True)


def _read(reader: Reader, chunks: list[str]) -> Facts:
    response = httpx2.Response(
        200, headers={"content-type": "text/event-stream"}, content=map(base64.b64decode, chunks)
    )
    try:
        with httpx2.Client(transport=httpx2.MockTransport(lambda _: response), trust_env=False) as client:
            return {"facts": reader(client)}
    except Exception as error:  # noqa: BLE001 - the kit decides whether a throw was due
        return {"error": repr(error)}
