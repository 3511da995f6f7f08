"""The options of `serve` and `eval load`."""

from typing import TYPE_CHECKING

from heartsay.cli.options import at_least, command

if TYPE_CHECKING:
    from heartsay.cli.options import Commands


def declare(commands: "Commands", evaluate: "Commands") -> None:
    serve = command(commands, "serve", "serve:serve", "serve the page, the HTTP API and the voice WebSocket")
    for flag, metavar, explanation in (
        ("port", "N", "the port (default 8000), or 0 for any free one"),
        ("host", "ADDRESS", "where to listen (default 127.0.0.1); beyond loopback, users need tokens"),
        ("tls-cert", "FILE", "a PEM certificate, to serve HTTPS"),
        ("tls-key", "FILE", "its key, unless the same file holds it"),
    ):
        setting = f"setting:server.{flag.replace('-', '_')}"
        serve.add_argument(f"--{flag}", dest=setting, metavar=metavar, help=explanation)
    kiosk = "for a shared screen: everyone is a guest, and nothing is stored"
    serve.add_argument("--kiosk", dest="setting:server.kiosk", action="store_const", const=True, help=kiosk)
    load = command(evaluate, "load", "serve:load", "many text users at once: is anything lost or crossed?")
    load.add_argument("--users", type=at_least(2), default=100, metavar="N", help="how many users (default 100)")
    load.add_argument("--turns", type=at_least(2), default=5, metavar="N", help="turns for each (default 5)")
