"""An adapter around a toy parser of Chat Completions. Put your own in `parse`.

turnfold test -- python3 template.py
"""

import base64
import json
import re
import sys
from typing import Any

FACTS = ["text", "finish"]  # Also: reasoning, toolCalls, usage.
HELLO = {"name": "template.py", "roles": ["normalizer"], "formats": ["openai-chat"]}
FINISH = {"stop": "stop", "length": "token_limit", "tool_calls": "tool_call"}
FINISH |= {"function_call": "tool_call", "content_filter": "safety_blocked"}


def parse(chunks: list[bytes]) -> dict[str, Any]:
    """Reads one body. Give your parser the chunks one by one, as the network would."""
    text, finish, refused = "", None, False
    body = b"".join(chunks).decode("utf-8-sig")
    for data in re.findall(r"(?:^|[\r\n])data: ?([^\r\n]+)", body) or [body]:
        if data == "[DONE]":
            return {"text": text, "finish": finish or "unknown"}
        frame = json.loads(data)
        if frame.get("error"):
            return {"text": text, "finish": "error"}
        for choice in (it for it in frame.get("choices") or [] if not it.get("index")):
            delta = choice.get("delta") or choice.get("message") or {}
            text += (delta.get("content") or "") + (delta.get("refusal") or "")
            refused |= bool(delta.get("refusal"))
            if reason := choice.get("finish_reason"):
                finish = "refusal" if refused else FINISH.get(reason, "other")
    return {"text": text, "finish": finish or "truncated"}


def answer(request: dict[str, Any]) -> dict[str, Any]:
    if request["op"] == "hello":
        return HELLO | {"facts": FACTS}
    # A normalizer replies {"events": [...]}. A reducer gets request["lines"] with the
    # op "fold", and replies {"result": ..., "needsResync": ...}.
    return {"facts": parse([base64.b64decode(chunk) for chunk in request["chunks"]])}


for line in sys.stdin.buffer:
    try:
        reply = answer(json.loads(line))
    except Exception as error:  # noqa: BLE001 - the kit decides whether a throw was due
        reply = {"error": repr(error)}
    print(json.dumps(reply), flush=True)
