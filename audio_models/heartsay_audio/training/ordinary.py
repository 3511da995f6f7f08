"""Synthetic speech in an ordinary voice, to train on as neutral."""

import csv
import io
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from heartsay_audio import RATE, ModelLoadError
from heartsay_audio.files import resample, write_audio
from heartsay_audio.training.manifest import Progress, no_progress

# Written by a model for this project. Many carry a feeling in the words alone: spoken evenly, they teach
# the head that the words are not the voice.
SENTENCES = (
    "Yes.", "No.", "Okay.", "Thanks.", "Hello there.", "Not really.", "Go on.", "I suppose so.", "Why?",
    "Good morning.", "Maybe later.", "Say that again?", "That's all for now.", "Hang on a second.",
    "I had toast and an egg for breakfast.", "The bus was ten minutes late this morning.",
    "What should I cook tonight?", "Can you remind me what we talked about on Sunday?",
    "My brother is moving to Leeds in the spring.", "How long does it take to boil potatoes?",
    "I've started going to a pottery class on Wednesdays.", "We have a cat called Marble.",
    "I need to renew my passport before June.", "Do you remember the name of my dentist?",
    "The meeting has been moved to half past three.", "I work nights at the hospital laundry.",
    "It rained all day, so we stayed in and sorted out the attic.", "Where did I say I parked?",
    "I'm thinking of painting the hall green, or possibly a light grey.", "Is it going to be cold tomorrow?",
    "My daughter turns nine next month, and she wants a telescope.", "I don't eat fish.",
    "First I'll go to the bank, then the chemist, and after that I'll pick up the children.",
    "The plumber says the part will arrive by Friday. Until then we're using the kettle.",
    "I've been reading a book about bridges. It's longer than I expected.", "Tell me something about owls.",
    "I feel so sad and alone these days.", "I am absolutely furious with my landlord.",
    "This is the best news I've had all year!", "I'm terrified of the operation.",
    "Wow, I did not see that coming!", "That smell is disgusting.", "I hate the way he talks to me.",
    "I miss her every single day.", "I got the job!", "Nothing I do seems to matter.",
    "I'm worried that I won't be able to pay the rent.", "How dare they do that to us?",
    "I'm fine, honestly.", "Please leave me alone.", "I can't believe it's already over.",
    "We laughed so much that my sides hurt.", "My grandfather died last winter.",
    "I can't sleep, and my heart keeps racing.", "I'm so proud of her.", "Oh no, not again.",
    "I failed the test, and I don't know how to tell my parents.", "What on earth is that?",
    "Everything went wrong today. I just need to talk about it.", "I love this time of year.",
)  # fmt: skip
# Piper's length scale: from a brisk talker to an unhurried one.
_PACES = (0.85, 1.15)


def synthesize_ordinary_speech(
    voices: Sequence[Path], folder: Path, *, seed: int = 0, progress: Progress = no_progress
) -> Path:
    """Have each Piper voice say `SENTENCES`, and give the folder to pass as `neutral`. Resumes if stopped."""
    from piper import PiperVoice, SynthesisConfig

    folder.mkdir(parents=True, exist_ok=True)
    paces = np.random.default_rng(seed).uniform(*_PACES, (len(voices), len(SENTENCES)))
    listing = io.StringIO()
    table = csv.writer(listing)
    table.writerow(["path", "speaker"])
    for row, model in enumerate(voices):
        try:
            voice = PiperVoice.load(model)
        except Exception as error:  # ONNX Runtime's errors share no type
            raise ModelLoadError(f"{model} is not a Piper voice: give a .onnx with its .json.") from error
        for column, sentence in enumerate(SENTENCES):
            clip = folder / f"{model.stem}-{column:02}.wav"
            if not clip.exists():
                pace = SynthesisConfig(length_scale=float(paces[row, column]))
                audio = np.concatenate([part.audio_float_array for part in voice.synthesize(sentence, pace)])
                # Piper starts at once, where a live turn has a lead-in.
                padded = np.pad(resample(audio, voice.config.sample_rate), RATE // 2)
                write_audio(clip.with_suffix(".part"), padded, RATE)
                clip.with_suffix(".part").replace(clip)
            table.writerow([clip.name, model.stem])
            progress("Synthesising ordinary speech", row * len(SENTENCES) + column + 1, paces.size)
    (folder / "manifest.csv").write_text(listing.getvalue(), encoding="utf-8", newline="")
    return folder
