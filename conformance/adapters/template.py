"""An adapter around a toy parser of Ollama streams. Put your own in `parse`.

turnfold test -- python3 template.py
"""

import base64
import json
import sys
from typing import Any

HELLO = {
    "name": "template.py",
    "roles": ["normalizer"],
    "formats": ["ollama"],  # Or: anthropic, openai-chat, openai-responses, gemini, ...
    "facts": ["text", "finish"],  # Also: reasoning, toolCalls, usage.
}
FINISH = {"stop": "stop", "length": "token_limit", None: "unknown"}


def parse(chunks: list[bytes]) -> dict[str, Any]:
    """Reads one body. Give your parser the chunks one by one, as the network would."""
    text = ""
    for frame in map(json.loads, filter(bytes.strip, b"".join(chunks).splitlines())):
        if "error" in frame:
            return {"text": text, "finish": "error"}
        text += frame.get("message", {}).get("content", "")
        if frame.get("done"):
            finish = FINISH.get(frame.get("done_reason"), "other")
            return {"text": text, "finish": finish}
    return {"text": text, "finish": "truncated"}


def answer(request: dict[str, Any]) -> dict[str, Any]:
    if request["op"] == "hello":
        return HELLO
    # A normalizer replies {"events": [...]}. A reducer gets request["lines"] with the
    # op "fold", and replies {"result": ..., "needsResync": ...}.
    return {"facts": parse([base64.b64decode(chunk) for chunk in request["chunks"]])}


for line in sys.stdin.buffer:
    try:
        reply = answer(json.loads(line))
    except Exception as error:  # noqa: BLE001 - the kit decides whether a throw was due
        reply = {"error": repr(error)}
    print(json.dumps(reply), flush=True)
