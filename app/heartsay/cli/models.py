"""`heartsay models ...`."""

from argparse import Namespace

from heartsay.cli.terminal import Terminal, plain
from heartsay.cli.views import table
from heartsay.models import Kind, cuda_obstacle, needed_assets
from heartsay.runtime import Runtime


def pull(options: Namespace, runtime: Runtime, terminal: Terminal) -> None:
    runtime.models.pull(runtime.assets(), force=options.force)
    list_models(options, runtime, terminal)


def list_models(options: Namespace, runtime: Runtime, terminal: Terminal) -> None:
    settings, store = runtime.settings, runtime.models
    on_cpu = settings.device == "cpu" or cuda_obstacle(Kind.LLM)
    listing = table("job", "model", "state", "download")
    for asset in needed_assets(settings, "cpu" if on_cpu else "cuda"):
        state = "missing" if not store.has(asset) else "damaged" if store.damage(asset) else "ready"
        details = {"kind": asset.kind, "name": asset.name, "state": state, "download_mb": asset.megabytes}
        terminal.result(details | {"path": str(store.path(asset))}, None)
        size = f"{asset.megabytes:,} MB" if asset.megabytes else ""
        listing.add_row(asset.kind, plain(asset.name), plain(state, "green" if state == "ready" else "red"), size)
    terminal.show(listing)
    terminal.show(plain(f"They are kept in {store.root}.", "dim"))
