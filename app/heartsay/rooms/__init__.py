"""Calls in LiveKit rooms, from WebRTC clients and from telephones."""

from heartsay.rooms.server import LiveKitServer
from heartsay.rooms.worker import RoomWorker

__all__ = ["LiveKitServer", "RoomWorker"]
