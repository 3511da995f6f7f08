"""The stages of a turn, as a waterfall in SVG."""

from collections.abc import Iterator, Mapping
from html import escape
from typing import Any

NAMES = {"heartsay": "Heartsay", "stock": "Stock LiveKit", "pipecat": "Pipecat"}
STAGES = {
    "pause": "noticing the pause",
    "asr": "speech to text",
    "plan": "emotion, recall, policy",
    "llm": "LLM",
    "tts": "text to speech",
    "wait": "end of turn, hand-over",
}
# Okabe and Ito's colours, which stay apart with any colour vision.
_COLOURS = {"asr": "#0072b2", "plan": "#cc79a7", "llm": "#e69f00", "tts": "#009e73"}
_WAITING = "#a6adb4"
WIDTH, LEFT, RIGHT, TOP = 760, 180, 70, 62
ROW, BAR, HEADING, BETWEEN = 20, 13, 24, 12
MOST_TICKS = 8


def waterfall(found: Mapping[str, Any]) -> str:
    """Draw the result of `eval latency`. Each bar is a median, so a pipeline's bars need not end at its median."""
    systems = {label: each for name, label in NAMES.items() if (each := found.get(name)) and each["first_llm_audio"]}
    ends = [max(sum(each["stages"].values()), each["first_llm_audio"]["median"]) for each in systems.values()]
    longest = max([*ends, 1])
    scale = (WIDTH - LEFT - RIGHT) / longest
    parts: list[str] = []
    top = TOP
    for label, figures in systems.items():
        parts += _pipeline(label, figures, top, scale)
        top += HEADING + ROW * len(figures["stages"]) + BETWEEN
    step = next(
        step for power in range(9) for digit in (1, 2, 5) if longest / (step := digit * 10**power) <= MOST_TICKS
    )
    grid = [
        f'<path d="M{LEFT + ms * scale:.1f} {TOP}V{top}" stroke="#e6e9ec"/>'
        + _text(LEFT + ms * scale, top + 16, f"{ms:,}", 'text-anchor="middle" fill="#57606a"')
        for ms in range(0, longest + 1, step)
    ]
    title, height = "From the end of speech to the LLM's fourth word", top + 46
    note = f"Medians of {found['turns']} turns: of each stage (bars), and of the whole (dashed). Medians do not add up."
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" viewBox="0 0 {WIDTH} {height}"'
            ' role="img" font-family="system-ui, sans-serif" font-size="12" fill="#1f2328">',
            f"<title>{escape(title)}</title>",
            '<rect width="100%" height="100%" fill="#fff"/>',
            _text(16, 26, title, 'font-size="16" font-weight="600"'),
            _text(16, 45, note, 'fill="#57606a"'),
            *grid,
            *parts,
            _text((LEFT + WIDTH - RIGHT) / 2, top + 34, "milliseconds", 'text-anchor="middle" fill="#57606a"'),
            "</svg>\n",
        ]
    )


def _pipeline(label: str, figures: Mapping[str, Any], top: int, scale: float) -> Iterator[str]:
    median, stages = figures["first_llm_audio"]["median"], figures["stages"]
    end, heading = LEFT + median * scale, 'font-size="13" font-weight="600"'
    yield _text(16, top + 16, label, heading)
    yield _text(end, top + 16, f"{median:,} ms", f'{heading} text-anchor="middle"')
    yield f'<path d="M{end:.1f} {top + HEADING - 2}v{ROW * len(stages)}" stroke="#57606a" stroke-dasharray="3 3"/>'
    x = float(LEFT)
    for row, (stage, ms) in enumerate(stages.items()):
        y, width = top + HEADING + row * ROW, max(0, ms) * scale
        yield _text(LEFT - 10, y + 11, STAGES.get(stage, stage), 'text-anchor="end" fill="#57606a"')
        yield f'<rect x="{x:.1f}" y="{y}" width="{width:.1f}" height="{BAR}" fill="{_COLOURS.get(stage, _WAITING)}"/>'
        x += width
        yield _text(x + 5, y + 11, f"{ms:,}", 'stroke="#fff" stroke-width="4" paint-order="stroke"')


def _text(x: float, y: float, text: str, style: str) -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" {style}>{escape(text)}</text>'
