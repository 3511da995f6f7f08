"""The stages of a turn, as a waterfall chart."""

from collections.abc import Mapping
from itertools import accumulate
from typing import TYPE_CHECKING, Any

from heartsay_lab.harness.charts import COLOURS, GREY, INDENT, row_chart

if TYPE_CHECKING:
    from matplotlib.axes import Axes

NAMES = {"heartsay": "Heartsay", "stock": "Stock LiveKit", "pipecat": "Pipecat"}
STAGES = {
    "pause": "noticing the pause",
    "asr": "speech to text",
    "plan": "emotion, recall, policy",
    "llm": "LLM",
    "tts": "text to speech",
    "wait": "end of turn, hand-over",
}
_COLOURS = dict(zip(("asr", "llm", "tts", "plan"), COLOURS, strict=False))
_WAITING = "#a6adb4"
TITLE = "From the end of speech to the LLM's fourth word"
# A pipeline has a heading above its stages, and a blank row below them.
EXTRA_ROWS = 2


def waterfall(found: Mapping[str, Any]) -> str:
    """The result of `eval latency` as SVG. Each bar is a median, so a pipeline's bars need not end at its median."""
    systems = {label: each for name, label in NAMES.items() if (each := found.get(name)) and each["first_llm_audio"]}
    tops = [0, *accumulate(len(each["stages"]) + EXTRA_ROWS for each in systems.values())]
    note = f"Medians of {found['turns']} turns: of each stage (bars), and of the whole (dashed). Medians do not add up."

    def draw(axes: "Axes") -> None:
        labels: dict[int, str] = {}
        for top, (name, figures) in zip(tops, systems.items(), strict=False):
            _draw_pipeline(axes, figures, top)
            labels |= enumerate([name, *(STAGES.get(stage, stage) for stage in figures["stages"])], top)
        axes.set_yticks(list(labels), list(labels.values()))
        for row, label in zip(labels, axes.get_yticklabels(), strict=True):
            label.set_fontweight("bold" if row in tops else "normal")
        axes.set_xlim(left=0)
        axes.set_xlabel("milliseconds")
        axes.xaxis.set_major_formatter("{x:,.0f}")
        for text, points, look in ((TITLE, 20, {"size": 13, "weight": "bold"}), (note, 36, {"color": GREY})):
            axes.annotate(text, (0, 1), (12, -points), xycoords="figure fraction", textcoords="offset points", **look)

    return row_chart(draw, max(tops[-1] - 1, 1), 3.5)


def _draw_pipeline(axes: "Axes", figures: Mapping[str, Any], top: int) -> None:
    median, stages = figures["first_llm_audio"]["median"], figures["stages"]
    axes.text(median, top, f"{median:,} ms", ha="center", va="center", weight="bold")
    axes.vlines(median, top + 0.5, top + len(stages) + 0.5, color=GREY, linestyle="dashed", linewidth=1, zorder=0.8)
    start = 0
    for row, (stage, ms) in enumerate(stages.items(), top + 1):
        axes.barh(row, max(0, ms), 0.7, start, color=_COLOURS.get(stage, _WAITING), gid=f"stage-{row}")
        start += max(0, ms)
        axes.text(start, row, f"{INDENT}{ms:,}", va="center", bbox={"color": "white", "pad": 0}, zorder=0.9)
