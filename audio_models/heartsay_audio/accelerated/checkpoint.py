"""A model's weights as the hub has them."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from safetensors import safe_open
from torch import Tensor


class Checkpoint(Mapping[str, Tensor]):
    """The tensors of a folder's safetensors files, each read when it is asked for.

    Raises `FileNotFoundError` if there are none.
    """

    def __init__(self, folder: Path) -> None:
        self._files: dict[str, Path] = {}
        for file in folder.glob("*.safetensors"):
            with safe_open(file, "pt") as opened:
                self._files |= dict.fromkeys(opened.keys(), file)
        if not self._files:
            raise FileNotFoundError("it has no safetensors files, which a GPU needs")

    def __getitem__(self, name: str) -> Tensor:
        # Opened anew each time: a mapping that stayed would keep every page that it had read.
        with safe_open(self._files[name], "pt") as opened:
            tensor: Tensor = opened.get_tensor(name)
            return tensor

    def __iter__(self) -> Iterator[str]:
        return iter(self._files)

    def __len__(self) -> int:
        return len(self._files)
