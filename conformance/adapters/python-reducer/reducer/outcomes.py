"""spec/outcomes.md: which of two typed outcomes a turn keeps."""

from .values import Object, pick

_RANKS = {"cancelled": 0, "timeout": 1, "limit_reached": 3, "halted": 4, "paused": 6, "deferred": 6, "completed": 7}
_HUNG_PROVIDER_RANK = 2
_DEFAULT_RANK = 5


def merged(earlier: Object | None, event: Object) -> Object:
    """The outcome that waits for a turn after this `ext.turnfold.outcome`."""
    later = pick(event, "reason", "class", "providerStarted", "message", "detail", "timeoutPhase")
    if earlier is None:
        return later
    return min(earlier, later, key=_rank) | {"providerStarted": earlier["providerStarted"] or later["providerStarted"]}


def _rank(outcome: Object) -> int:
    if outcome["reason"] == "provider_failed" and outcome.get("detail") in ("timeout", "stream_idle_timeout"):
        return _HUNG_PROVIDER_RANK
    return _RANKS.get(outcome["reason"], _DEFAULT_RANK)
