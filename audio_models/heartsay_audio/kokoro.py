"""Kokoro speech. Its folder holds `model.onnx`, `tokenizer.json`, and a `.bin` file for each voice."""

import json
import textwrap
from collections.abc import Iterator
from pathlib import Path
from weakref import WeakValueDictionary

import numpy as np
import onnxruntime

from heartsay_audio import ModelLoadError, Samples
from heartsay_audio.phonemes import phonemes
from heartsay_audio.tts import PEAK, Speaker, open_session

STYLES, STYLE_SIZE = 510, 256
PADDING = 0
# The model takes 510 phonemes, and hurries as it nears that.
MOST_PHONEMES = 300
# Sounds of espeak-ng's that Kokoro's English voices never learned.
_NEAREST = str.maketrans({"r": "ɹ", "x": "k", "ɬ": "l", "ʲ": "j"})

_sessions: WeakValueDictionary[tuple[Path, int], onnxruntime.InferenceSession] = WeakValueDictionary()


class KokoroSpeaker(Speaker):
    """One Kokoro voice, from its `.bin` file. The voices of a folder share one copy of the model."""

    rate = 24_000

    def __init__(self, voice: Path, *, threads: int = 0) -> None:
        try:
            # One style for each length of text.
            self._styles = np.fromfile(voice, dtype=np.float32).reshape(STYLES, 1, STYLE_SIZE)
            # The `tokenizers` library refuses this file, which was written for its JavaScript port.
            self._ids: dict[str, int] = json.loads(voice.with_name("tokenizer.json").read_bytes())["model"]["vocab"]
        except (OSError, ValueError, KeyError, TypeError) as error:
            cause = "or the tokenizer.json beside it is missing or damaged"
            raise ModelLoadError(f"The voice {voice} {cause}: delete it and fetch it again.") from error
        key = voice.with_name("model.onnx"), threads
        self.session = _sessions[key] = _sessions.get(key) or open_session(*key)
        # A voice's name starts with a letter for its accent.
        self._accent = "en" if voice.name.startswith("b") else "en-us"

    def _say(self, text: str, pace: float) -> Iterator[Samples]:
        for part in textwrap.wrap(phonemes(text, self._accent).translate(_NEAREST), MOST_PHONEMES):
            ids = [self._ids[each] for each in part if each in self._ids]
            feed = {
                "input_ids": np.array([[PADDING, *ids, PADDING]], dtype=np.int64),
                "style": self._styles[len(ids)],
                "speed": np.array([pace], dtype=np.float32),
            }
            audio = self.session.run(None, feed)[0].ravel()
            yield audio * (PEAK / max(float(np.abs(audio).max(initial=0)), 1e-4))
