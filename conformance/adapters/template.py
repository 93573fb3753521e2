"""An adapter for a parser of Chat Completions streams. Put your own parser in `parse`.

turnfold test -- python3 template.py
"""

import base64
import json
import re
import sys
from typing import Any

Json = dict[str, Any]
HELLO = {"name": "template.py", "roles": ["normalizer"], "formats": ["openai-chat"],
         "facts": ["text", "finish"]}  # Also: reasoning, toolCalls, usage.
FINISH = {"stop": "stop", "length": "token_limit", "tool_calls": "tool_call",
          "content_filter": "safety_blocked"}


def parse(chunks: list[bytes]) -> Json:
    """Reads one body. Give your parser the chunks one by one, as the network would."""
    text, finish, refused = "", "truncated", False
    for line in re.split(r"\r\n|\r|\n", b"".join(chunks).decode("utf-8-sig")):
        data = line[5:].strip() if line.startswith("data:") else line if line[:1] == "{" else ""
        if data == "[DONE]":
            finish = "unknown" if finish == "truncated" else finish
            break
        frame = json.loads(data or "{}")
        if frame.get("error"):
            return {"text": text, "finish": "error"}
        for choice in frame.get("choices") or []:
            if not choice.get("index"):
                delta = choice.get("delta") or choice.get("message") or {}
                text += (delta.get("content") or "") + (delta.get("refusal") or "")
                refused |= bool(delta.get("refusal"))
                if reason := choice.get("finish_reason"):
                    finish = "refusal" if refused else FINISH.get(reason, "other")
    return {"text": text, "finish": finish}


def answer(request: Json) -> Json:
    if request["op"] == "hello":
        return HELLO
    # A normalizer replies {"events": [...]}. A reducer gets request["lines"] with the op
    # "fold", and replies {"result": ..., "needsResync": ...}.
    return {"facts": parse([base64.b64decode(chunk) for chunk in request["chunks"]])}


for request_line in sys.stdin.buffer:
    try:
        reply = answer(json.loads(request_line))
    except Exception as error:  # The kit decides whether a throw was due.
        reply = {"error": repr(error)}
    print(json.dumps(reply), flush=True)
