"""`heartsay serve` and `heartsay eval load`."""

from argparse import Namespace

from heartsay.cli.terminal import Terminal, plain
from heartsay.cli.views import table
from heartsay.runtime import Runtime
from heartsay.server import Server


def serve(options: Namespace, runtime: Runtime, terminal: Terminal) -> None:
    settings = runtime.settings.server
    with Server(runtime) as server:
        terminal.status("Loading the models")
        runtime.warm_up()

        def ready() -> None:
            address = {"url": server.url, "host": settings.host, "port": server.port, "kiosk": settings.kiosk}
            terminal.result(address, plain(f"Heartsay is ready at {server.url}", "bold cyan"))
            terminal.show(plain(f"The API is at {server.url}/v1, and its docs at /docs. Ctrl+C stops it.", "dim"))
            if server.on_network and not settings.tls_cert:
                terminal.note(
                    "Without TLS, here or in a proxy, tokens travel unencrypted and phones get no microphone."
                )

        server.serve_until_stopped(ready)


def load(options: Namespace, runtime: Runtime, terminal: Terminal) -> None:
    from heartsay_lab.load import measure

    terminal.status("Loading the models")
    found = measure(runtime, users=options.users, turns=options.turns, progress=terminal.progress)
    summary = table("", "")
    for label, form in (
        ("users at once", "{users}"),
        ("turns answered", "{answered} of {turns}"),
        ("requests a second", "{requests_per_second}"),
        ("reply time, median and p95", "{reply_ms[median]} and {reply_ms[p95]} ms"),
        ("health check meanwhile, median and p95", "{health_ms[median]} and {health_ms[p95]} ms"),
        ("users who recalled their own fact", "{recalled}"),
        ("messages lost", "{lost}"),
        ("messages stored twice", "{duplicated}"),
        ("crossed between users", "{crossed}"),
        ("peak memory", "{peak_memory_mb:,} MB"),
    ):
        summary.add_row(label, form.format(**found))
    terminal.result(found, summary)
    if not found["passed"]:
        terminal.problem("Some turns were refused, lost, repeated or crossed: see the figures.")
