"""Reminders and timers: the LLM reads the request, code finds the time, and a written line says both back."""

from heartsay.dialogue.reminders.keeper import Reminders

__all__ = ["Reminders"]
