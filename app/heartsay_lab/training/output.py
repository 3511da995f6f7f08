"""Where a trained head goes."""

import os
from pathlib import Path

from heartsay.errors import InputError


def prepare(out: Path) -> None:
    """Fail now, not after training, if the head cannot be written to `out`."""
    if out.is_dir():
        raise InputError(f"{out} is a folder: name the file to write, such as {out / 'head.npz'}.")
    try:
        out.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"{out.parent} cannot be made ({error.strerror}): choose another path.") from error
    if not os.access(out.parent, os.W_OK):
        raise InputError(f"{out.parent} is not writable: choose another path.")
