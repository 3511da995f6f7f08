"""The page, the HTTP API and the voice WebSocket, over one runtime."""

from heartsay.server.app import create_app
from heartsay.server.hub import Hub
from heartsay.server.listening import Server

__all__ = ["Hub", "Server", "create_app"]
