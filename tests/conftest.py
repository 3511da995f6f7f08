import gc
import os

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_collection_finish():
    """Each full collection of garbage would spend a second on the libraries that the tests import."""
    gc.freeze()


@pytest.fixture(scope="session")
def lacking():
    """Skip a test for want of a server, a device or a privilege. CI has them all, so there it fails."""
    return pytest.fail if os.environ.get("HEARTSAY_TEST_STRICT") else pytest.skip


@pytest.fixture(scope="module")
def engine(lacking, tmp_path_factory):
    """One file's tests share a browser. Playwright holds the thread's event loop, which other files' tests need."""
    from browser_engines import running_engine

    with running_engine(lacking, tmp_path_factory.mktemp("browser")) as running:
        yield running


@pytest.fixture(autouse=True)
def stored_before_reported(monkeypatch):
    """A call waits only a second for its store before it reports a turn, which a busy machine may overrun."""
    monkeypatch.setattr("heartsay.voice.commit.STORE_SECONDS", 60)


@pytest.fixture(autouse=True)
def own_settings(tmp_path_factory, monkeypatch):
    """Keep the developer's settings and memories out of every test."""
    home = tmp_path_factory.mktemp("home")
    for name in list(os.environ):
        if name.startswith("HEARTSAY_") and not name.startswith(("HEARTSAY_TEST_", "HEARTSAY_MODELS_DIR")):
            monkeypatch.delenv(name)
    (home / "empty.toml").touch()
    monkeypatch.setenv("HEARTSAY_CONFIG", str(home / "empty.toml"))
    monkeypatch.setenv("HEARTSAY_DATA_DIR", str(home / "data"))
