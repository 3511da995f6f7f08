"""The options of `room` and `users`."""

import argparse
from typing import TYPE_CHECKING

from heartsay.cli.options import at_least, command, group

if TYPE_CHECKING:
    from heartsay.cli.options import Commands


def declare(commands: "Commands") -> None:
    _room(commands)
    _users(commands)


def _room(commands: "Commands") -> None:
    room = command(commands, "room", "room:room", "work for a LiveKit server: WebRTC rooms and telephone calls")
    room.add_argument("--url", dest="setting:room.url", metavar="URL", help="the server, such as ws://127.0.0.1:7880")
    room.add_argument("--max-calls", dest="setting:room.max_calls", metavar="N", help="how many people at once")
    room.add_argument(
        "--drain",
        type=at_least(0),
        default=30,
        metavar="SECONDS",
        help="how long calls may go on once it is told to stop (default 30)",
    )
    room.add_argument("--invite", metavar="ROOM", help="print a token that lets --user join this room, and stop")


def _users(commands: "Commands") -> None:
    users = group(commands, "users", "who may connect")
    add = command(users, "add", "users:add", "add a user")
    command(users, "list", "users:list_users", "show the users")
    token = command(users, "token", "users:token", "make a token for the page and the API")
    revoke = command(users, "revoke", "users:revoke", "end a user's tokens")
    pin = command(users, "pin", "users:pin", "set a user's telephone PIN, read from the keyboard or standard input")
    phone = command(users, "phone", "users:phone", "change a user's telephone number")
    remove = command(users, "remove", "users:remove", "remove a user, with their tokens and PIN")
    for each in (add, token, revoke, pin, phone, remove):
        each.add_argument("name", nargs="?", metavar="NAME", help="the user, or else --user")
    add.add_argument("--phone", metavar="NUMBER", help="the number that they call from, with its country code")
    token.add_argument("--shared", action="store_true", help="for a front end that several people use")
    revoke.add_argument("--id", metavar="ID", help="only this token")
    # Caught here, as argparse would repeat a stray PIN in its complaint.
    pin.add_argument("stray", nargs="*", help=argparse.SUPPRESS)
    source = pin.add_mutually_exclusive_group()
    source.add_argument("--random", action="store_true", help="make one up, and show it once")
    source.add_argument("--remove", action="store_true", help="take the PIN away")
    number = phone.add_mutually_exclusive_group(required=True)
    number.add_argument("--phone", metavar="NUMBER", help="the number that they call from, with its country code")
    number.add_argument("--remove", action="store_true", help="take the number away")
