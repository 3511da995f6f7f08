"""Bar charts with intervals, as inline SVG."""

from collections.abc import Mapping
from dataclasses import dataclass
from html import escape

from heartsay_lab.study.statistics import Estimate

# Okabe and Ito's palette, which most colour-blind readers can tell apart.
COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#8c8c8c", "#b8a900")
# In pixels.
LABELS, PLOT, VALUES, ROW, GAP = 250, 420, 70, 17, 12

Bar = Estimate | float | None
"""None leaves the bar out, for what was not measured."""


@dataclass(frozen=True)
class _Scale:
    least: float
    most: float

    def x(self, value: float) -> float:
        share = (min(max(value, self.least), self.most) - self.least) / (self.most - self.least)
        return round(LABELS + PLOT * share, 1)


def _ends(bar: Estimate | float) -> tuple[float, float, float]:
    return (bar.value, bar.low, bar.high) if isinstance(bar, Estimate) else (bar, bar, bar)


def bar_chart(title: str, groups: Mapping[str, Mapping[str, Bar]], form: str, most: float | None) -> str:
    """One group of bars for each key of `groups`, with a colour for each series."""
    drawn = {
        label: {name: _ends(bar) for name, bar in bars.items() if bar is not None} for label, bars in groups.items()
    }
    series = list(dict.fromkeys(name for bars in groups.values() for name in bars))
    colours = {name: COLOURS[at % len(COLOURS)] for at, name in enumerate(series)}
    numbers = [number for bars in drawn.values() for ends in bars.values() for number in ends]
    if not numbers:
        return ""
    scale = _Scale(min(0, *numbers), most or max(0, *numbers) or 1)
    parts, y = [], 0
    for label, bars in drawn.items():
        if bars:
            middle = y + ROW * len(bars) / 2 + 4
            parts.append(f'<text x="{LABELS - 10}" y="{middle}" text-anchor="end">{escape(label)}</text>')
        for name, (value, low, high) in bars.items():
            left, right = sorted((scale.x(0), scale.x(value)))
            parts.append(
                f'<rect x="{left}" y="{y + 1}" width="{max(right - left, 1):.1f}" height="{ROW - 2}" '
                f'fill="{colours[name]}"><title>{escape(name)}</title></rect>'
                f'<path d="M{scale.x(low)} {y + ROW / 2}H{scale.x(high)}" stroke="currentColor" stroke-width="1.5"/>'
                f'<text x="{max(right, scale.x(high)) + 6}" y="{y + ROW - 4}">{value:{form}}</text>'
            )
            y += ROW
        y += GAP * bool(bars)
    key = "".join(f'<span><i style="background:{colours[name]}"></i>{escape(name)}</span>' for name in series)
    return (
        f'<figure><figcaption>{escape(title)}</figcaption><div class="key">{key}</div>'
        f'<svg viewBox="0 0 {LABELS + PLOT + VALUES} {y}" role="img" aria-label="{escape(title)}">'
        f'<path d="M{scale.x(0)} 0V{y - GAP}" stroke="currentColor" opacity=".3"/>{"".join(parts)}</svg></figure>'
    )
