"""Starts the browser that `HEARTSAY_TEST_BROWSER` names, `chromium` or `firefox`, with a recording for a microphone."""

import os
import shutil
import subprocess
from contextlib import ExitStack, contextmanager
from functools import cache

from playwright.sync_api import expect, sync_playwright

from heartsay_lab.harness.chromium import find_chromium
from server_fakes import until
from sound_server import sound_server

GIVE_UP_MS = int(os.environ.get("HEARTSAY_TEST_GIVE_UP_MS", 120_000))
CHROMIUM_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--use-fake-device-for-media-stream",
]
DENY = 2


class Chromium:
    """Its fake microphone plays the recording from the start each time that it is opened."""

    def __init__(self, lacking, stack, recording):
        self.executable, self.recording = find_chromium() or lacking("Chromium is not on PATH."), recording

    def launch(self, playwright, microphone):
        allow = "--use-fake-ui-for-media-stream" if microphone else "--use-fake-ui-for-media-stream=deny"
        arguments = [*CHROMIUM_FLAGS, allow, f"--use-file-for-fake-audio-capture={self.recording}%noloop"]
        return playwright.chromium.launch(executable_path=self.executable, args=arguments, timeout=GIVE_UP_MS)

    def download(self, control):
        with control.page.expect_download() as download:
            control.click()
        return download.value.path().read_text()

    def microphone_opened(self):
        pass

    def fall_silent(self):
        pass


class Firefox:
    """A stock build, over WebDriver BiDi. It needs a sound device to start an AudioContext, so it is given one."""

    def __init__(self, lacking, stack, recording):
        self.executable, self.recording = shutil.which("firefox-esr") or shutil.which("firefox"), recording
        if not (self.executable and shutil.which("pulseaudio") and shutil.which("paplay")):
            lacking("Firefox and PulseAudio are not both on PATH.")
        self._sound, self._player = stack.enter_context(sound_server()), None
        self.downloads = recording.with_name("downloads")
        self.downloads.mkdir()
        # Firefox takes the server's own defaults.
        for command in (["set-default-source", "mouth.monitor"], ["set-default-sink", "room"]):
            subprocess.run(["pactl", *command], env=self._sound, check=True)

    def launch(self, playwright, microphone):
        allow = (
            {"media.navigator.permission.disabled": True} if microphone else {"permissions.default.microphone": DENY}
        )
        preferences = allow | {"ui.prefersReducedMotion": 1, "media.navigator.streams.fake": False}
        return playwright.firefox.launch(
            channel="moz-firefox",
            executable_path=self.executable,
            firefox_user_prefs=preferences,
            env=self._sound,
            downloads_path=self.downloads,
            timeout=GIVE_UP_MS,
        )

    def download(self, control):
        """Playwright is not told of a download that a script starts. Firefox writes NAME.part, and then NAME."""
        control.click()
        until(lambda: (files := [*self.downloads.iterdir()]) and all(_is_whole(each) for each in files))
        [file] = self.downloads.iterdir()
        text = file.read_text()
        file.unlink()
        return text

    def microphone_opened(self):
        self.fall_silent()
        self._player = subprocess.Popen(["paplay", "--device=mouth", self.recording], env=self._sound)

    def fall_silent(self):
        if self._player:
            self._player.terminate()
            self._player.wait()


def _is_whole(file):
    return file.suffix != ".part" and file.stat().st_size


ENGINE = {"chromium": Chromium, "firefox": Firefox}[os.environ.get("HEARTSAY_TEST_BROWSER", "chromium")]


@contextmanager
def running_engine(lacking, folder):
    """Its `started(microphone)` starts a browser once for each answer to the microphone's prompt, and keeps it."""
    expect.set_options(timeout=GIVE_UP_MS)
    with ExitStack() as stack:
        engine = ENGINE(lacking, stack, folder / "microphone.wav")
        playwright = stack.enter_context(sync_playwright())
        engine.started = cache(lambda microphone: engine.launch(playwright, microphone))
        yield engine
