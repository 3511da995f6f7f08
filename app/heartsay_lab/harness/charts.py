"""Charts as SVG, drawn by matplotlib."""

import io
import warnings
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING

from heartsay_lab.harness.statistics import Estimate

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Okabe and Ito's palette, which most colour-blind readers can tell apart.
COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#bbbbbb", "#b8a900")
# It shows on light and dark pages alike.
GREY = "#777777"
# In inches: the whole width, the margins for row labels, values and the axis, and the height of one row.
WIDTH, LEFT, RIGHT, BOTTOM, ROW = 9.0, 2.9, 0.7, 0.5, 0.21
# In rows.
BETWEEN_GROUPS = 0.7
LEGEND_COLUMNS = 4
# Between a bar and its number. SVG would drop ordinary spaces.
INDENT = "\N{NO-BREAK SPACE}" * 2
_SETTINGS = {
    "font.size": 9,
    # Text stays text, and a "$" in it starts no formula.
    "svg.fonttype": "none",
    "text.parse_math": False,
    # The same figures give the same file.
    "svg.hashsalt": "heartsay",
}

Bar = Estimate | float | None
"""None leaves the bar out, for what was not measured."""


def row_chart(draw: Callable[["Axes"], None], rows: float, header_rows: float, *, transparent: bool = False) -> str:
    """An `<svg>` element with what `draw` puts on its axes, where y counts `rows` from the top, starting at 0.

    `header_rows` is the room above the axes. The user's own matplotlib settings have no effect.
    """
    from matplotlib import style
    from matplotlib.figure import Figure

    height, svg = ROW * (rows + header_rows) + BOTTOM, io.StringIO()
    with style.context(["default", _SETTINGS]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # the viewer's fonts draw the text
        figure = Figure(figsize=(WIDTH, height))
        axes = figure.add_axes((LEFT / WIDTH, BOTTOM / height, 1 - (LEFT + RIGHT) / WIDTH, ROW * rows / height))
        axes.set(ylim=(rows - 0.5, -0.5), frame_on=False, axisbelow=True)
        axes.tick_params(bottom=False, left=False)
        axes.grid(axis="x", color=GREY, alpha=0.2)
        draw(axes)
        metadata = dict.fromkeys(("Creator", "Date", "Format", "Type"))
        figure.savefig(svg, format="svg", metadata=metadata, transparent=transparent)
    return svg.getvalue()[svg.getvalue().index("<svg") :]


def bar_chart(groups: Mapping[str, Mapping[str, Bar]], form: str, most: float | None) -> str:
    """Bars of `groups[label][series]` with any intervals, and a colour for each series. Empty if none has a value.

    `form` is the format of the numbers, and `most` fixes the end of the axis.
    """
    series = dict.fromkeys(name for bars in groups.values() for name in bars)
    colours = {name: COLOURS[at % len(COLOURS)] for at, name in enumerate(series)}
    placed: list[tuple[float, str, float, float, float]] = []
    labels, top = {}, 0.0
    for label, bars in groups.items():
        if measured := [(name, bar) for name, bar in bars.items() if bar is not None]:
            placed += [(top + at, name, *_ends(bar)) for at, (name, bar) in enumerate(measured)]
            labels[label] = top + (len(measured) - 1) / 2
            top += len(measured) + BETWEEN_GROUPS
    if not placed:
        return ""
    ys, names, values, lows, highs = zip(*placed, strict=True)

    def draw(axes: "Axes") -> None:
        drawn = axes.barh(ys, values, 0.88, color=[colours[name] for name in names])
        axes.hlines(ys, lows, highs, color=GREY)
        for y, value, high in zip(ys, values, highs, strict=True):
            axes.text(max(0, value, high), y, f"{INDENT}{value:{form}}", va="center")
        axes.set_xlim(min(0, *values, *lows), most or max(0, *values, *highs) or 1)
        axes.set_yticks(list(labels.values()), list(labels))
        axes.xaxis.set_major_formatter(f"{{x:{form}}}")
        key = dict(zip(names, drawn, strict=True))
        axes.legend(key.values(), key, loc="lower left", bbox_to_anchor=(0, 1), ncols=LEGEND_COLUMNS, frameon=False)

    return row_chart(draw, top - BETWEEN_GROUPS, 2 + (len(series) - 1) // LEGEND_COLUMNS, transparent=True)


def _ends(bar: Estimate | float) -> tuple[float, float, float]:
    return (bar.value, bar.low, bar.high) if isinstance(bar, Estimate) else (bar, bar, bar)
