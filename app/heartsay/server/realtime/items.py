"""A Realtime conversation's items, and the events that announce them.

They are the client's view. What the LLM is shown, and what is stored, is the `Conversation`'s own.
"""

from typing import Any

from heartsay.server.errors import Refusal
from heartsay.server.tools import new_id
from heartsay.server.voice_protocol import Outbox

Item = dict[str, Any]

# Older items can no longer be retrieved or deleted.
KEPT_ITEMS = 1000
ROOT = "root"


class Items:
    """Sends every server event, and keeps the latest items."""

    def __init__(self, outbox: Outbox) -> None:
        self._outbox = outbox
        self._items: dict[str, Item] = {}

    @property
    def last(self) -> str | None:
        """The id of the latest item."""
        return next(reversed(self._items), None)

    def send(self, kind: str, **fields: object) -> None:
        """Queue a server event."""
        self._outbox.put({"type": kind, "event_id": new_id("event"), **fields})

    def add(self, item: Item, after: str | None = None) -> Item:
        """Announce an item, which is finished unless it has a status. Raises a `Refusal` if its id is taken."""
        item = {"object": "realtime.item", "status": "completed"} | item | {"id": item.get("id") or new_id("item")}
        if item["id"] in self._items:
            raise Refusal(400, "item_create_duplicate_item_id", "An item has that id: choose another.", param="item.id")
        previous = None if after == ROOT else after if after in self._items else self.last
        self._items[item["id"]] = item
        if len(self._items) > KEPT_ITEMS:
            del self._items[next(iter(self._items))]
        self.send("conversation.item.added", item=item, previous_item_id=previous)
        if item["status"] == "completed":
            self.send("conversation.item.done", item=item, previous_item_id=previous)
        return item

    def get(self, item_id: str) -> Item:
        """Raises a `Refusal` if there is none."""
        if item_id not in self._items:
            raise Refusal(400, "item_not_found", "There is no such item: check item_id.", param="item_id")
        return self._items[item_id]

    def change(self, item: Item, **fields: object) -> Item:
        """The item with these fields. It is a copy, as an event that holds the item may still wait to be sent."""
        item = item | fields
        if item["id"] in self._items:
            self._items[item["id"]] = item
        return item

    def delete(self, item_id: str) -> None:
        """Raises a `Refusal` if there is none."""
        del self._items[self.get(item_id)["id"]]
        self.send("conversation.item.deleted", item_id=item_id)

    def blank(self) -> None:
        """Drop every item's words, as some may have been forgotten. Their ids stay valid."""
        for item in list(self._items.values()):
            self.change(item, **{key: type(item[key])() for key in ("content", "arguments", "output") if key in item})
