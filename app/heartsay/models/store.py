"""The folder of ready models. A model is there whole or not at all, and using one needs no network."""

import json
import logging
import re
import shutil
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from filelock import FileLock

from heartsay.errors import ModelError
from heartsay.models.catalog import KOKORO, KOKORO_VOICES, VOICES, Asset, Kind
from heartsay.models.convert import convert
from heartsay.vocabulary import Progress, no_progress

logger = logging.getLogger(__name__)

MANIFEST = "heartsay.json"
_UPSTREAM_SUFFIXES = (".json", ".safetensors", ".txt", ".model", ".jinja")
# Some repositories hold the same weights again, in another precision or layout.
_FOR_TORCH = re.compile(r"model(-\d+-of-\d+)?\.safetensors|.*config\.json|tokenizer\.json|chat_template\.jinja")


class ModelStore:
    """The models under `root`. With `may_download` off, `ready` raises `ModelError` for one that is missing."""

    def __init__(self, root: Path, progress: Progress = no_progress) -> None:
        self.root = root
        self.may_download = True
        self._progress = progress

    def path(self, asset: Asset) -> Path:
        """The model's folder or, for a voice, its file."""
        folder = self.root / asset.folder_name
        voice = f"{asset.name}.bin" if asset.is_kokoro else f"{asset.name}.onnx"
        return asset.local or (folder / voice if asset.kind is Kind.VOICE else folder)

    def has(self, asset: Asset) -> bool:
        """Whether the model is there, damaged or not."""
        return (asset.local or self.root / asset.folder_name).exists()

    def damage(self, asset: Asset) -> str | None:
        """Name a file of an installed model that is gone or has changed size."""
        if asset.local:
            return None
        folder = self.root / asset.folder_name
        try:
            sizes: dict[str, int] = json.loads((folder / MANIFEST).read_bytes())
        except (OSError, ValueError):
            return f"{folder / MANIFEST} is missing"
        for name, size in sizes.items():
            file = folder / name
            if not file.is_file():
                return f"{file} is missing"
            if file.stat().st_size != size:
                return f"{file} has {file.stat().st_size} bytes instead of {size}"
        return None

    def ready(self, asset: Asset) -> Path:
        """Give the path of a sound copy, fetching the model if it was never installed."""
        if not self.has(asset):
            if not (self.may_download or asset.local):
                raise ModelError(f"{asset.name} is not installed: run `heartsay models pull`.")
            self.pull([asset])
        if damage := self.damage(asset):
            raise ModelError(f"{damage}: run `heartsay models pull` to repair it.")
        return self.path(asset)

    def pull(self, assets: Sequence[Asset], *, force: bool = False) -> None:
        """Install what is missing or damaged, saying first how much that is."""
        for asset in assets:
            if asset.local and not self.has(asset):
                raise ModelError(f"The {asset.kind} model {asset.local} does not exist: check the setting.")
        wanted = [asset for asset in assets if not asset.local and (force or self.damage(asset))]
        if not wanted:
            return
        sizes = (f"{each.name} ({f'{each.megabytes} MB' if each.megabytes else 'size unknown'})" for each in wanted)
        total = sum(asset.megabytes or 0 for asset in wanted)
        notices = [f"Downloading about {total} MB into {self.root}: {', '.join(sizes)}."]

        def progress(task: str, done: int, steps: int) -> None:
            # Said as the first bytes arrive, so that an unreachable hub gets its one line and no more.
            if notices:
                logger.info(notices.pop())
            self._progress(task, done, steps)

        try:
            self.root.mkdir(parents=True, exist_ok=True)
            for asset in wanted:
                with FileLock(self.root / f"{asset.folder_name}.lock"):
                    if force or self.damage(asset):
                        self._install(asset, progress)
        except OSError as error:
            fix = "free some space, or set models_dir"
            raise ModelError(f"Models cannot be written to {self.root} ({error.strerror}): {fix}.") from None

    def _install(self, asset: Asset, progress: Progress) -> None:
        final = self.root / asset.folder_name
        work = self.root / f"{asset.folder_name}.partial"
        built = self._fetch(asset, work, progress)
        files = [file for file in built.rglob("*") if file.is_file() and file.name != MANIFEST]
        sizes = {file.relative_to(built).as_posix(): file.stat().st_size for file in files}
        (built / MANIFEST).write_text(json.dumps(sizes, indent=1))
        shutil.rmtree(final, ignore_errors=True)
        built.replace(final)
        shutil.rmtree(work)

    def _fetch(self, asset: Asset, work: Path, progress: Progress) -> Path:
        from heartsay.models import hub  # the hub's client is slow to import, and rarely needed

        def get(repo: str, files: Sequence[str], folder: str) -> Path:
            for file in files:
                name = Path(file).name if asset.kind is Kind.VOICE else file
                hub.download(repo, file, work / folder / name, progress)
            return work / folder

        def top_level(repo: str) -> list[str]:
            return [file for file in hub.list_files(repo) if Path(file).name == file]

        if asset.kind is Kind.TEXT:
            return get(asset.name, ["tokenizer.json", "onnx/model.onnx"], "ready")
        if asset.is_kokoro:
            # The small files come first, so that a mirror without them is found out before the large one.
            voices = [f"voices/{name}.bin" for name in KOKORO_VOICES]
            return get(KOKORO, [*voices, "tokenizer.json", "onnx/model.onnx"], "ready")
        if asset.kind is Kind.VOICE:
            return get(VOICES, [asset.voice_path + ".json", asset.voice_path], "ready")
        if asset.device != "cpu":
            (work / "ready").mkdir(parents=True, exist_ok=True)
            return get(asset.name, [*filter(_FOR_TORCH.fullmatch, top_level(asset.name))], "ready")
        if asset.name.startswith("openai/whisper-"):
            with suppress(hub.NotOnHubError):
                converted = asset.name.replace("openai/", "Systran/faster-")
                return get(converted, top_level(converted), "ready")
        files = top_level(asset.name)
        if {"model.bin", "genai_config.json"} & set(files):
            return get(asset.name, files, "ready")
        source = get(asset.name, [file for file in files if file.endswith(_UPSTREAM_SUFFIXES)], "upstream")
        shutil.rmtree(work / "converted", ignore_errors=True)
        convert(asset, source, work / "converted", progress)
        return work / "converted"
