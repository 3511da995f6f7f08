"""A private PulseAudio server with two null sinks. What is played into `mouth` comes out of the microphone."""

import os
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def sound_server():
    """Gives the environment of a program that is to use it."""
    # A socket's path must be short, which pytest's folders are not.
    with tempfile.TemporaryDirectory() as folder:
        socket = Path(folder) / "socket"
        modules = [f"module-native-protocol-unix socket={socket} auth-anonymous=1"]
        modules += [
            f"module-null-sink sink_name={name} sink_properties=device.description={name} norewinds=1"
            for name in ("mouth", "room")
        ]
        command = ["pulseaudio", "-n", "--exit-idle-time=-1", "--use-pid-file=no", *(f"--load={m}" for m in modules)]
        private = os.environ | {"HOME": folder, "XDG_RUNTIME_DIR": folder}
        with subprocess.Popen(command, env=private, stderr=subprocess.DEVNULL) as server:
            try:
                while not socket.exists():
                    assert server.poll() is None
                    time.sleep(0.05)
                yield os.environ | {
                    "PULSE_SERVER": f"unix:{socket}",
                    "PULSE_SOURCE": "mouth.monitor",
                    "PULSE_SINK": "room",
                }
            finally:
                server.terminate()
