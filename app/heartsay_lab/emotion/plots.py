"""Confusion and calibration plots."""

import math
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from sklearn.metrics import ConfusionMatrixDisplay
from sklearn.preprocessing import normalize

from heartsay.errors import InputError
from heartsay_lab.emotion.report import Readings
from heartsay_lab.training import calibration_error

COLUMNS = 3
PANEL_INCHES = 4.6
# Accuracy on fewer readings than this is mostly chance, so such a bin is drawn apart from the line.
SMALL_BIN = 20


def write_plots(sets: Sequence[Readings], folder: Path) -> list[Path]:
    """Write one sheet of confusion matrices and, for the sets with confidences, one of calibration."""
    sheets = (
        (folder / "confusion.png", _confusion, sets),
        (folder / "calibration.png", _calibration, [each for each in sets if each.reliability()]),
    )
    return [_sheet(path, draw, panels) for path, draw, panels in sheets if panels]


def _sheet(path: Path, draw: Callable[[Axes, Readings], None], panels: Sequence[Readings]) -> Path:
    rows = math.ceil(len(panels) / COLUMNS)
    columns = math.ceil(len(panels) / rows)
    figure = Figure(figsize=(PANEL_INCHES * columns, PANEL_INCHES * rows), layout="constrained")
    for place, readings in enumerate(panels, 1):
        draw(figure.add_subplot(rows, columns, place), readings)
    try:
        figure.savefig(path, dpi=110)
    except OSError as error:
        raise InputError(f"{path} cannot be written ({error.strerror}): choose another --out.") from error
    return path


def _confusion(axes: Axes, readings: Readings) -> None:
    matrix = ConfusionMatrixDisplay(100 * normalize(readings.confusion(), "l1"), display_labels=readings.labels)
    matrix.plot(
        ax=axes, cmap="Blues", values_format=".0f", xticks_rotation=45, colorbar=False, im_kw={"vmin": 0, "vmax": 100}
    )
    axes.set(title=readings.name, xlabel="read as (% of the row)", ylabel="labelled")


def _calibration(axes: Axes, readings: Readings) -> None:
    confidence, accuracy, sizes = np.array(readings.reliability()).T
    large = sizes >= SMALL_BIN
    axes.bar(confidence, sizes / sizes.sum(), width=0.05, color="0.85", label="share of readings")
    axes.plot([0, 1], [0, 1], "--", color="0.5", label="perfect")
    axes.plot(confidence[large], accuracy[large], "o-", color="C0", label="accuracy")
    if not large.all():
        axes.plot(confidence[~large], accuracy[~large], "x", color="C0", label=f"under {SMALL_BIN} readings")
    title = f"{readings.name}: error {calibration_error(readings.predictions):.3f}"
    axes.set(title=title, xlabel="confidence", xlim=(0, 1), ylim=(0, 1.02), aspect="equal")
    axes.legend(loc="upper left", frameon=False)
