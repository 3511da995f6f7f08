"""Reading the files that `memory import` takes. Nothing here touches a store."""

from heartsay.memory.importers.files import Record, bad_line, read_records
from heartsay.memory.importers.history import History, read_history

__all__ = ["History", "Record", "bad_line", "read_history", "read_records"]
