"""Held-out figures for the text model, the voice head and fusion."""

from heartsay_lab.emotion.plots import write_plots
from heartsay_lab.emotion.report import Figure, Readings, Section
from heartsay_lab.emotion.sections import Missing, measure

__all__ = ["Figure", "Missing", "Readings", "Section", "measure", "write_plots"]
