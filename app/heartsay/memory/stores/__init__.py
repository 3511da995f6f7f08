"""Where memory is kept: the record is the truth, and the index can be rebuilt from it."""

from heartsay.memory.stores.batches import Batches
from heartsay.memory.stores.edge import EdgeIndex
from heartsay.memory.stores.index import Cursor, Entry, Hit, Index, Probe, Superseded, Traits, UserIndex
from heartsay.memory.stores.opening import open_stores
from heartsay.memory.stores.record import Record, Revision, UserRecord
from heartsay.memory.stores.sqlite import SqliteRecord

__all__ = [
    "Batches",
    "Cursor",
    "EdgeIndex",
    "Entry",
    "Hit",
    "Index",
    "Probe",
    "Record",
    "Revision",
    "SqliteRecord",
    "Superseded",
    "Traits",
    "UserIndex",
    "UserRecord",
    "open_stores",
]
