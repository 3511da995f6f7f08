"""Files from the model hub, through huggingface_hub.

Its `hf_hub_download` deletes a partial file when it is stopped, and a model's file may take gigabytes. So this calls
the transfer beneath that function, `http_get`, on a partial file that stays.
"""

import hashlib
import shutil
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from http import HTTPStatus
from pathlib import Path
from typing import Any, cast

import httpx2
from huggingface_hub import HfApi, constants, get_hf_file_metadata, hf_hub_url, try_to_load_from_cache
from huggingface_hub.errors import HfHubHTTPError, HFValidationError, OfflineModeIsEnabled
from huggingface_hub.file_download import http_get
from huggingface_hub.utils import build_hf_headers  # type: ignore[attr-defined]

from heartsay.errors import ModelError
from heartsay.vocabulary import Progress

_REFUSED = (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN, HTTPStatus.NOT_FOUND)


class NotOnHubError(ModelError):
    """The hub answered, but does not give this model."""


def list_files(repo: str) -> list[str]:
    """The paths of a model's files. Raises `NotOnHubError`, or `ModelError` if the hub cannot be asked."""
    with _explained(repo):
        try:
            files = HfApi().model_info(repo, timeout=constants.HF_HUB_ETAG_TIMEOUT).siblings
        except HFValidationError:
            raise
        except (ValueError, KeyError, TypeError):
            files = None
    if files is None:
        raise ModelError(f"{constants.ENDPOINT} does not answer as a model hub: check HF_ENDPOINT.")
    return [each.rfilename for each in files]


def download(repo: str, file: str, to: Path, progress: Progress) -> None:
    """Put one of a model's files at `to`: from the hub's local cache, or else going on from where a download stopped.

    Raises `ModelError` if the hub fails or the file arrives damaged, and `OSError` if it cannot be written.
    """
    if to.exists():
        return
    to.parent.mkdir(parents=True, exist_ok=True)
    part = to.with_name(to.name + ".part")
    with _explained(repo):
        if isinstance(cached := try_to_load_from_cache(repo, file), str):
            shutil.copyfile(cached, part)
        elif not _transfer(hf_hub_url(repo, file), part, progress):
            part.unlink()
            raise ModelError(f"{to.name} arrived damaged: run `heartsay models pull` again.")
    part.replace(to)


def _transfer(url: str, part: Path, progress: Progress) -> bool:
    """Fetch what `part` lacks, and say whether it is then intact."""
    remote = get_hf_file_metadata(url)
    with part.open("ab") as out:
        if remote.size is not None and out.tell() > remote.size:
            return False
        try:
            http_get(
                url,
                out,
                resume_size=out.tell(),
                expected_size=remote.size,
                headers=build_hf_headers(headers={"Accept-Encoding": "identity"}),
                tqdm_class=cast(Any, partial(_Bar, progress, f"Downloading {part.stem}")),
            )
        except OSError as error:
            # A bare OSError with no errno is how the library reports a wrong size.
            if type(error) is OSError and error.errno is None:
                return False
            raise
    # For large files, the hub's tag is the SHA-256 of the content.
    if len(remote.etag or "") != 2 * hashlib.sha256().digest_size:
        return True
    with part.open("rb") as written:
        return hashlib.file_digest(written, "sha256").hexdigest() == remote.etag


class _Bar(AbstractContextManager["_Bar"]):
    """As much of tqdm's interface as the transfer uses, passed on to a `Progress`."""

    def __init__(self, progress: Progress, task: str, *, initial: int, total: int | None, **style: object) -> None:
        self._progress, self._task, self._done, self._total = progress, task, initial, total or 0
        self.update(0)

    def update(self, count: int) -> None:
        self._done += count
        self._progress(self._task, self._done, self._total)

    def __exit__(self, *exception: object) -> None:
        pass


@contextmanager
def _explained(repo: str) -> Iterator[None]:
    """Turn the library's errors into one line with the cause and the fix."""
    try:
        yield
    except OfflineModeIsEnabled:
        raise ModelError(f"{repo} is not downloaded and HF_HUB_OFFLINE is set: unset it and try again.") from None
    except HFValidationError:
        raise NotOnHubError(f"{repo} cannot be a model on the hub: check the name.") from None
    except HfHubHTTPError as error:
        status = error.response.status_code
        if status in _REFUSED:
            fix = "check the name, or set HF_TOKEN if it is gated"
            raise NotOnHubError(f"The model hub does not give {repo} (HTTP {status}): {fix}.") from None
        raise ModelError(f"The model hub failed on {repo} (HTTP {status}): try again later.") from None
    except httpx2.HTTPError as error:
        raise ModelError(
            f"The model hub at {constants.ENDPOINT} cannot be reached for {repo} ({error}): "
            "check the network, then run `heartsay models pull`, which resumes."
        ) from None
