"""The GPU's stages, run on the CPU with the smallest real models, against what they stand in for."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from transformers import AutoModelForCausalLM, WhisperFeatureExtractor, WhisperForConditionalGeneration

from graph_fakes import fake_graphs
from heartsay.config import LlmSettings
from heartsay.llm import Message, Request
from heartsay.models import Asset, Kind, Placement, asset_for, self_test
from heartsay.models.catalog import LARGEST_ASR, PIPER_VOICE
from heartsay.runtime import Runtime
from heartsay_audio import RATE
from heartsay_audio.accelerated.vits import TorchVoice, read_voice
from heartsay_audio.ctranslate import CTranslateEngine
from heartsay_audio.stt import Transcript, Whisper
from heartsay_audio.tts import PiperSpeaker
from heartsay_lab.speed.synthetic.models import SHAPES, random_voice
from heartsay_lab.speed.wer import transcribe

# The CPU by a name that is not "cpu", so that PyTorch runs the stages on it.
DEVICE = "cpu:0"
ASSETS = {
    Kind.ASR: Asset(Kind.ASR, "openai/whisper-tiny", DEVICE),
    Kind.LLM: Asset(Kind.LLM, "HuggingFaceTB/SmolLM2-135M-Instruct", DEVICE),
    Kind.VOICE: Asset(Kind.VOICE, PIPER_VOICE),
}
SENTENCE = "The garden is quiet today."


@pytest.fixture(scope="module")
def placed(models):
    threads = torch.get_num_threads()
    torch.set_num_threads(models.threads)
    with Runtime(models.settings) as runtime, pytest.MonkeyPatch.context() as patch:
        patch.setattr("heartsay.llm.accelerated.model.SLOTS", 2)
        runtime.devices.place = lambda asset: Placement(DEVICE, "for this test", ASSETS[asset.kind])
        yield runtime
    torch.set_num_threads(threads)


@pytest.fixture(scope="module")
def speech(say):
    return say(SENTENCE)


def test_the_llm_answers_as_transformers_does(placed):
    messages = [Message("system", "You answer briefly."), Message("user", "What is the capital of France?")]
    said = "".join(placed.llm.chat().stream(Request(messages, 7, temperature=0)))
    reference = AutoModelForCausalLM.from_pretrained(placed.models.path(ASSETS[Kind.LLM]), dtype=torch.float32)
    prompt = placed.llm.template.tokens(messages)
    generated = reference.generate(torch.tensor([prompt]), max_new_tokens=7)[0, len(prompt) :]
    assert said == placed.llm.template.tokenizer.decode(generated.tolist()) and "Paris" in said


def test_whisper_hears_as_transformers_does(placed, speech):
    engine, window = placed.whisper.engine, np.pad(speech, (0, 30 * RATE - len(speech)))
    reference = WhisperForConditionalGeneration.from_pretrained(placed.models.path(ASSETS[Kind.ASR]))
    with torch.no_grad():
        mel = WhisperFeatureExtractor()(window, sampling_rate=RATE, return_tensors="pt").input_features
        encoded = reference.model.encoder(mel)
        tokens = reference.generate(encoder_outputs=encoded, language="en", task="transcribe")[0].tolist()
    states, wanted = engine.encode(window), encoded.last_hidden_state[0].numpy()
    assert np.linalg.norm(states - wanted) < 0.001 * np.linalg.norm(wanted)
    assert engine.decode(states, 30).text == engine.tokenizer.decode(tokens).strip() == SENTENCE
    assert transcribe(placed.whisper, speech) == SENTENCE


def test_whispers_scores_mean_what_the_cpus_do(placed, speech):
    """The analyzer's thresholds hold for both engines. The CPU's weights have 8 bits."""
    ours = placed.whisper.engine
    theirs = CTranslateEngine(placed.models.ready(asset_for(Kind.ASR, ASSETS[Kind.ASR].name)), threads=1)
    window = np.pad(speech, (0, 8 * RATE - len(speech)))
    states, wanted = ours.encode(window), theirs.encode(window)
    assert np.linalg.norm(states - wanted) < 0.2 * np.linalg.norm(wanted)
    mine, other = (each.decode(states, 4) for each in (ours, theirs))
    assert (mine.text, mine.tokens) == (other.text, 4)
    assert (mine.log_probability, mine.no_speech) == pytest.approx((other.log_probability, other.no_speech), abs=0.1)
    assert ours.english(states) == pytest.approx(theirs.english(states), abs=0.1)
    texts = [SENTENCE, "The guard is quite grey."]
    for scores in zip(*(each.scores(texts, states, "Gordon.") for each in (ours, theirs)), strict=True):
        np.testing.assert_allclose(*scores, atol=0.5, rtol=0.25)
    heard = [Whisper(theirs, name="").transcribe(speech), placed.whisper.transcribe(speech, names=["Gordon"])]
    assert [each.text for each in heard] == [SENTENCE] * 2


def test_callers_at_once_each_get_their_own_words_from_graphs(placed, say, speech, monkeypatch):
    engine, clips = placed.whisper.engine, [speech, say("My sister is coming to stay for the weekend.")]
    alone = [placed.whisper.transcribe(clip) for clip in clips]
    states = [placed.whisper._with_silence(placed.whisper._encode(clip)) for clip in clips]
    made = fake_graphs(monkeypatch)
    both = engine._decode_batch([(each, 30) for each in states])
    assert [each.text for each in both] == [each.text for each in alone] and len(made) == 2
    assert [each.log_probability for each in both] == pytest.approx([each.log_probability for each in alone], abs=0.001)
    monkeypatch.undo()
    with ThreadPoolExecutor(2) as threads:
        assert [each.text for each in threads.map(placed.whisper.transcribe, clips)] == [each.text for each in alone]


def test_the_voice_is_the_onnx_voice(placed, monkeypatch):
    path, made = placed.models.ready(ASSETS[Kind.VOICE]), fake_graphs(monkeypatch)
    ours = PiperSpeaker(path, repeatable=True, session=TorchVoice.load(path, "cpu"))
    theirs = PiperSpeaker(path, repeatable=True, threads=1)
    for text in ("Good morning.", "Thank you."):
        audio, wanted = ours.speak(text), theirs.speak(text)
        assert np.linalg.norm(audio - wanted) < 0.01 * np.linalg.norm(wanted)
    assert len(made) == 2


def test_the_voice_varies_as_pipers_does(placed):
    first, second = (placed.speaker.speak("Good morning.") for _ in range(2))
    assert isinstance(placed.speaker.session, TorchVoice) and not np.array_equal(first, second)
    assert 0.2 < len(first) / placed.speaker.rate < 3 and first.std() > 0.02


def test_the_synthetic_voice_has_the_real_ones_shapes(placed):
    real, made_up = read_voice(placed.models.ready(ASSETS[Kind.VOICE])), random_voice(*SHAPES["real"].voice)
    assert real[1] == made_up[1]
    assert {name: each.shape for name, each in real[0].items()} == {
        name: each.shape for name, each in made_up[0].items()
    }


@pytest.mark.parametrize("kind", ASSETS)
def test_the_self_test_passes_and_would_find_a_cut_file(placed, kind, tmp_path):
    whole = placed.models.ready(ASSETS[kind])
    self_test.run(kind, whole, LlmSettings(context_tokens=1152), DEVICE)
    cut = tmp_path / ("voice.onnx" if kind is Kind.VOICE else "model.safetensors")
    cut.write_bytes(b"\x08" * 99)
    with pytest.raises(Exception, match="does not load on cpu:0"):
        self_test.run(kind, cut if kind is Kind.VOICE else tmp_path, LlmSettings(), DEVICE)


def test_a_large_whispers_confidence_does_not_make_words_of_a_noise(models, speech):
    with Runtime(models.settings) as runtime:
        runtime.encoder, runtime.voice_encoder = models.encoder, models.voice_encoder
        runtime.whisper = SimpleNamespace(name=LARGEST_ASR, transcribe=lambda audio: Transcript("Thank you.", -0.38))
        analyzer, hiss = runtime.analyzer, np.random.default_rng(0).normal(0, 0.1, RATE).astype(np.float32)
    assert [analyzer.transcribe(each) for each in (speech, hiss)] == ["Thank you.", ""]
    assert replace(analyzer, referee=None).transcribe(hiss) == "Thank you."
    unsure = replace(analyzer, vad=SimpleNamespace(is_clearly_speech=lambda audio: False))
    assert unsure.transcribe(speech) == "Thank you."
