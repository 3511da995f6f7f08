"""Files from the model hub. Its own client starts a stopped download afresh, so this one does the transfer."""

import hashlib
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus
from pathlib import Path

import httpx
from huggingface_hub import constants, get_token, hf_hub_url, try_to_load_from_cache

from heartsay.errors import ModelError
from heartsay.vocabulary import Progress

TIMEOUT = httpx.Timeout(300, connect=10)
# A connection that drops in the middle of a file is picked up again this often.
ATTEMPTS = 3
_REFUSED = (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN, HTTPStatus.NOT_FOUND)


class NotOnHubError(ModelError):
    """The hub answered, but does not give this model."""


@contextmanager
def _hub(repo: str) -> Iterator[httpx.Client]:
    if constants.HF_HUB_OFFLINE:
        raise ModelError(f"{repo} is not downloaded and HF_HUB_OFFLINE is set: unset it and try again.")
    headers = {"Accept-Encoding": "identity"}
    if token := get_token():
        headers["Authorization"] = f"Bearer {token}"
    try:
        with httpx.Client(headers=headers, timeout=TIMEOUT, follow_redirects=True) as client:
            yield client
    except httpx.HTTPStatusError as error:
        status = error.response.status_code
        if status in _REFUSED:
            fix = "check the name, or set HF_TOKEN if it is gated"
            raise NotOnHubError(f"The model hub does not give {repo} (HTTP {status}): {fix}.") from None
        raise ModelError(f"The model hub failed on {repo} (HTTP {status}): try again later.") from None
    except httpx.HTTPError as error:
        raise ModelError(
            f"The model hub at {constants.ENDPOINT} cannot be reached for {repo} ({error}): "
            "check the network, then run `heartsay models pull`, which resumes."
        ) from None


def list_files(repo: str) -> list[str]:
    with _hub(repo) as client:
        response = client.get(f"{constants.ENDPOINT}/api/models/{repo}").raise_for_status()
    try:
        return [each["rfilename"] for each in response.json()["siblings"]]
    except (ValueError, KeyError, TypeError):
        raise ModelError(f"{constants.ENDPOINT} does not answer as a model hub: check HF_ENDPOINT.") from None


def download(repo: str, file: str, to: Path, progress: Progress) -> None:
    """Fetch one file, going on from where an earlier try stopped."""
    if to.exists():
        return
    to.parent.mkdir(parents=True, exist_ok=True)
    part = to.with_name(to.name + ".part")
    if isinstance(cached := try_to_load_from_cache(repo, file), str):
        shutil.copyfile(cached, part)
    else:
        with _hub(repo) as client:
            for attempt in range(1, ATTEMPTS + 1):
                try:
                    _transfer(client, hf_hub_url(repo, file), part, progress)
                    break
                except (httpx.ReadError, httpx.ReadTimeout, httpx.RemoteProtocolError):
                    if attempt == ATTEMPTS:
                        raise
    part.replace(to)


def _transfer(client: httpx.Client, url: str, part: Path, progress: Progress) -> None:
    have = part.stat().st_size if part.exists() else 0
    # One byte is asked for again, so that a whole file is never an empty range.
    start = max(0, have - 1)
    with client.stream("GET", url, headers={"Range": f"bytes={start}-"} if start else {}) as response:
        if response.status_code == HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE:
            part.unlink()
        response.raise_for_status()
        done = start if response.status_code == HTTPStatus.PARTIAL_CONTENT else 0
        total = done + int(response.headers.get("Content-Length", 0))
        with part.open("ab") as out:
            out.truncate(done)
            for block in response.iter_bytes(1 << 16):
                done += out.write(block)
                progress(f"Downloading {part.stem}", done, total)
    # For large files, the hub's tag is the SHA-256 of the content.
    first = response.history[0] if response.history else response
    tag = first.headers.get("X-Linked-ETag", first.headers.get("ETag", "")).strip('"')
    if len(tag) == 2 * hashlib.sha256().digest_size:
        with part.open("rb") as written:
            intact = hashlib.file_digest(written, "sha256").hexdigest() == tag
        if not intact:
            part.unlink()
            raise ModelError(f"{part.stem} arrived damaged: run `heartsay models pull` again.")
