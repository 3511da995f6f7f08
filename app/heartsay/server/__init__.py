"""The page, the HTTP API and the voice WebSocket, over one runtime."""

from heartsay.server.app import create_app
from heartsay.server.runner import Server
from heartsay.server.state import ServerState

__all__ = ["Server", "ServerState", "create_app"]
