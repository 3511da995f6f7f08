"""Finding a Chromium for Playwright to drive, so that it need not download its own."""

import shutil

# The shell starts sooner, as it builds no browser window around the page.
EXECUTABLES = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")


def find_chromium() -> str | None:
    """The path of the first of `EXECUTABLES` that is installed."""
    return next(filter(None, map(shutil.which, EXECUTABLES)), None)
