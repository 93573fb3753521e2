"""Connects the reducer to the kit: spec/conformance.md, "The adapter protocol"."""

import json
import sys

from reducer.loop import Reducer
from reducer.values import Object

HELLO: Object = {
    "name": "python-reducer",
    "roles": ["reducer"],
    "profile": "ADVANCED",
    "level": "strict",
    "lifecycle": True,
}

# Values are walked by recursion once they are known to be within the spec's 1,016 levels.
RECURSION_LIMIT = 20_000


def answer(request: Object) -> Object:
    """The reply to one request."""
    if request["op"] == "hello":
        return HELLO
    if request["op"] != "fold":
        return {"error": f"this adapter has no op {request['op']!r}"}
    reducer = Reducer()
    for line in request["lines"]:
        reducer.push(line)
    return reducer.output()


def main() -> None:
    """Answers requests until standard input ends."""
    sys.setrecursionlimit(RECURSION_LIMIT)
    for line in sys.stdin.buffer:
        print(json.dumps(answer(json.loads(line))), flush=True)


if __name__ == "__main__":
    main()
