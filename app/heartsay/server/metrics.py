"""Prometheus metrics. No label holds a user's name, words or feelings."""

from collections.abc import Callable, Mapping

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector, generate_latest

from heartsay.dialogue import TurnResult

# From a stage on a GPU to a whole reply on a busy CPU.
SECONDS = (0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 0.75, 1, 1.5, 2, 3, 5, 10, 30)


class Metrics:
    """One server's registry of metrics."""

    def __init__(self) -> None:
        self._registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self._requests = Counter(
            "heartsay_requests", "HTTP answers, by route and status.", ("route", "status"), registry=registry
        )
        self._turns = Counter("heartsay_turns", "Turns, by how they ended.", ("way", "outcome"), registry=registry)
        self._objections = Counter("heartsay_guard_objections", "Clauses that the guard stopped.", registry=registry)
        self._stages = Histogram(
            "heartsay_stage_seconds", "Each stage of a turn.", ("way", "stage"), buckets=SECONDS, registry=registry
        )
        self._first_audio = Histogram(
            "heartsay_first_llm_audio_seconds",
            "From the end of speech to the LLM's fourth word.",
            buckets=SECONDS,
            registry=registry,
        )

    def gauge(self, name: str, meaning: str, read: Callable[[], float]) -> None:
        """Add `heartsay_NAME`, whose value is `read` at each scrape."""
        Gauge(f"heartsay_{name}", meaning, registry=self._registry).set_function(read)

    def answered(self, route: str | None, status: int) -> None:
        """Count an HTTP answer. `route` is the pattern, never the path, which names a user."""
        self._requests.labels(route or "none", status).inc()

    def observe(self, turn: TurnResult, way: str, stages_ms: Mapping[str, float]) -> None:
        """Count a finished turn and its stages. `way` is "typed" or "call"."""
        self._turns.labels(way, "failed" if turn.error else "interrupted" if turn.interrupted else "answered").inc()
        self._objections.inc(len(turn.objections))
        for stage, milliseconds in stages_ms.items():
            self._stages.labels(way, stage).observe(milliseconds / 1000)
        if turn.timing.first_llm_audio is not None:
            self._first_audio.observe(turn.timing.first_llm_audio / 1000)

    def exposition(self) -> bytes:
        """Every metric, in Prometheus's text format."""
        return generate_latest(self._registry)
