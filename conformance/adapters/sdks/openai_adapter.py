"""`openai` from PyPI, through its two stream helpers."""

import json
from collections.abc import Iterable
from contextlib import suppress

import httpx2
from openai import OpenAI
from serve import BASE_URL, Facts, finish_of, serve, usage_of

CHAT_FINISHES = {
    "stop": "stop",
    "tool_calls": "tool_call",
    "function_call": "tool_call",
    "length": "token_limit",
    "content_filter": "safety_blocked",
}
INCOMPLETE_FINISHES = {"max_output_tokens": "token_limit", "content_filter": "safety_blocked"}


def chat(http: httpx2.Client) -> Facts:
    """Reads one Chat Completions stream."""
    with _client(http).chat.completions.stream(model="m", messages=[]) as stream:
        # `get_final_completion` raises on a token limit by design. The snapshot has the same content.
        completion = stream.until_done().current_completion_snapshot
    message, usage = completion.choices[0].message, completion.usage
    functions = [*(call.function for call in message.tool_calls or []), message.function_call]
    # Every choice must have finished, not only the one that is read.
    finish, *_ = (finish_of(CHAT_FINISHES, choice.finish_reason) for choice in completion.choices)
    finished = finish in ("stop", "tool_call")
    calls = _runnable((function.name, function.arguments, finished) for function in functions if function)
    facts: Facts = {
        "text": (message.content or "") + (message.refusal or ""),
        "toolCalls": calls,
        "finish": _stopped(bool(message.refusal), calls) if finish == "stop" else finish,
    }
    if usage:
        cached = usage.prompt_tokens_details.cached_tokens if usage.prompt_tokens_details else None
        facts["usage"] = usage_of(usage.prompt_tokens, usage.completion_tokens, cached)
    return facts


def responses(http: httpx2.Client) -> Facts:
    """Reads one Responses stream."""
    with _client(http).responses.stream(model="m", input="") as stream:
        # `get_final_response` raises on an incomplete response by design, so take it from its event.
        ends = [
            each.response for each in stream if each.type == "response.completed" or each.type == "response.incomplete"
        ]
    if not ends:
        raise EOFError("no final response")
    output, usage, details = ends[-1].output, ends[-1].usage, ends[-1].incomplete_details
    parts = [part for item in output if item.type == "message" for part in item.content]
    calls = _runnable(
        (item.name, item.arguments, item.status == "completed")
        for item in output
        if item.type == "function_call" and item.status != "incomplete"
    )
    refused = any(part.type == "refusal" for part in parts)
    facts: Facts = {
        "text": "".join(part.refusal if part.type == "refusal" else part.text for part in parts),
        "toolCalls": calls,
        "finish": finish_of(INCOMPLETE_FINISHES, details.reason) if details else _stopped(refused, calls),
    }
    if usage:
        cached = usage.input_tokens_details.cached_tokens if usage.input_tokens_details else None
        facts["usage"] = usage_of(usage.input_tokens, usage.output_tokens, cached)
    return facts


def _client(http: httpx2.Client) -> OpenAI:
    return OpenAI(api_key="unused", base_url=BASE_URL, http_client=http, max_retries=0)


def _runnable(calls: Iterable[tuple[str, str, bool]]) -> list[Facts]:
    """Those calls whose arguments are JSON. A call that was finished may have none."""
    parsed: list[Facts] = []
    for name, arguments, finished in calls:
        with suppress(ValueError):
            parsed.append({"name": name, "input": json.loads(arguments or ("{}" if finished else ""))})
    return parsed


def _stopped(refused: bool, calls: list[Facts]) -> str:
    return "refusal" if refused else "tool_call" if calls else "stop"


serve("openai", ["text", "toolCalls", "finish", "usage"], {"openai-chat": chat, "openai-responses": responses})
