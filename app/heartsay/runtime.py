"""The object graph, built from the settings. Each part loads on first use, so a command pays only for its own."""

import logging
import secrets
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Self

import psutil

from heartsay.config import AUTO, Settings
from heartsay.dialogue import HEARTSAY, ConcernCache, Conversation, Persona, TurnResult
from heartsay.dialogue.answering import Answerer
from heartsay.dialogue.extraction import ExtractionScheduler, fact_checks
from heartsay.dialogue.personas import Documents, PersonaFile, persona_files
from heartsay.dialogue.recollection import Recollector
from heartsay.dialogue.reminders.reading import OrderReader
from heartsay.errors import ModelError
from heartsay.gpu import Gpu
from heartsay.llm import Cancel, LanguageModel
from heartsay.memory import Extractor, FactChecks, Features, Judge, Memory, TrainedJudge, load_heads
from heartsay.models import (
    ENTAILMENT,
    READER,
    RERANKER,
    VOICE_ENCODER,
    Asset,
    Devices,
    Kind,
    ModelStore,
    Placement,
    asset_for,
    auto_voice,
    installed_voices,
    needed_assets,
)
from heartsay.models.catalog import PIPER_VOICE
from heartsay.perception import Perceiver, TextModel
from heartsay.text import WHOLE_GRAPH, Backbone, EntailmentModel, Reranker, TextEncoder
from heartsay.vocabulary import Progress, no_progress
from heartsay_audio import ModelLoadError

if TYPE_CHECKING:
    from heartsay.dialogue.mcp_tools.servers import ToolServers
    from heartsay.voice import SpeechAnalyzer
    from heartsay.voice.events import CallEvent
    from heartsay.voice.session import Call
    from heartsay_audio.emotion import VoiceEncoder
    from heartsay_audio.stt import Whisper
    from heartsay_audio.tts import Speaker

logger = logging.getLogger(__name__)

# These models are small: more threads than this only wait for each other.
MAX_THREADS = 8


class Runtime:
    """The models and the memory of one process, and the conversations and calls that share them.

    A part that cannot load raises `ModelError`, `DeviceError` or `StoreError` when first used. A `with` block closes
    the memory at its end.
    """

    def __init__(self, settings: Settings, progress: Progress = no_progress) -> None:
        self.settings = settings
        self.models = ModelStore(settings.models_dir, progress)
        self.devices = Devices(settings, self.models)
        self._placements: dict[Kind, Placement] = {}
        self._concerns = ConcernCache()
        self._speakers: dict[str, Speaker] = {}
        self._loading_voice = threading.Lock()
        self._background = ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """Stop extraction and close the memory. The models stay loaded, and the memory opens again when next used."""
        self._background.close()
        if extraction := self.__dict__.pop("extraction", None):
            extraction.close()
        if servers := self.__dict__.pop("tool_servers", None):
            servers.close()
        if memory := self.__dict__.pop("memory", None):
            memory.close()
        self._concerns = ConcernCache()

    @contextmanager
    def with_data(self, data_dir: Path) -> Iterator[Self]:
        """For a while, keep memory in another folder."""
        self.close()
        usual, self.settings = self.settings, self.settings.model_copy(update={"data_dir": data_dir})
        try:
            yield self
        finally:
            self.close()
            self.settings = usual

    def conversation(self, user: str | None = None, *, guest: bool = False, persona: str | None = None) -> Conversation:
        """A `guest` is nobody that memory knows, and nothing that they say is written anywhere.

        `persona` is a key of `personas`.
        """
        settings, speaks_as = self.settings, self.personas[persona]
        if guest:
            user = f"guest-{secrets.token_hex(16)}"
            settings = settings.model_copy(update={"consent": settings.consent.model_copy(update={"memory": False})})
        user = settings.user if user is None else user
        concerns = None if guest else self._concerns
        toolbox = self.tool_servers.toolbox(None if guest else user) if self.tool_servers else None
        return Conversation(
            user,
            settings,
            self.perceiver,
            self.memory,
            self.llm,
            concerns=concerns,
            extraction=self.extraction,
            persona=speaks_as,
            toolbox=toolbox,
        )

    def call(
        self,
        on_turn: Callable[[TurnResult], None],
        user: str | None = None,
        *,
        guest: bool = False,
        on_event: "Callable[[CallEvent], None] | None" = None,
    ) -> "Call":
        """A spoken conversation. It must be made inside the event loop that will run it."""
        # A model that does not load must not leave a conversation open.
        _ = self.analyzer, self._speaker_of(self.personas[None])
        self._load_late_models()
        self._connect_tools()
        return self.call_for(self.conversation(user, guest=guest), on_turn, on_event)

    def call_for(
        self,
        conversation: Conversation,
        on_turn: Callable[[TurnResult], None],
        on_event: "Callable[[CallEvent], None] | None" = None,
    ) -> "Call":
        """As `call`, for a conversation that is already open."""
        from heartsay.voice.session import Call

        speaker = self._speaker_of(conversation.persona)
        return Call(conversation, self.analyzer, speaker, self.settings.turns, on_turn, on_event, self._chosen)

    def warm_up(self, voice: bool = True, *, check: bool = True, wait: bool = False) -> None:
        """Load every model and read the instructions. After this, threads can share the runtime.

        Without `check`, an LLM at an endpoint need not answer yet. With `wait`, the prompts of side jobs are read too.
        """
        _ = self.personas
        if self._only_reads_files():
            with ThreadPoolExecutor(1, "heartsay-loading") as beside:
                # Both threads use these, so one of them must have made them first.
                shared = beside.submit(lambda: (self.perceiver, self.memory))
                others = beside.submit(self._warm_others, voice)
                _ = self.llm, shared.result()
                self._warm_llm(check)
                others.result()
        else:
            self._warm_llm(check)
            self._warm_others(voice)
        if voice:
            self._connect_tools()
        # These examples are twice as long as the instructions, and few turns need them, so nobody waits for them.
        reading = threading.Thread(target=self._read_examples, args=[cancel := Cancel(background=True)])
        reading.start()
        self._background.callback(reading.join)
        self._background.callback(cancel.set)
        if wait:
            reading.join()

    @cached_property
    def threads(self) -> int:
        """Threads for each of the large models, which take turns."""
        process = psutil.Process()
        allowed = len(process.cpu_affinity()) if hasattr(process, "cpu_affinity") else MAX_THREADS
        cores = max(psutil.cpu_count(logical=False) or 1, min(2, psutil.cpu_count() or 1))
        return self.settings.threads or int(min(allowed, cores, MAX_THREADS))

    def assets(self) -> list[Asset]:
        """Every model that the settings need, in the form for the device that it will run on."""
        needed = needed_assets(
            self.settings, self.default_voice(fetch=True), lambda each: self.placement(each.kind).asset
        )
        voices = (asset_for(Kind.VOICE, each.voice) for each in persona_files(self.settings).values() if each.voice)
        return [*dict.fromkeys([*needed, *voices])]

    def placement(self, kind: Kind) -> Placement:
        """The device and the model for the STT, the LLM or the voice, chosen once."""
        if kind not in self._placements:
            names = {Kind.ASR: self.settings.asr.model, Kind.LLM: self.settings.llm.model}
            self._placements[kind] = self.devices.place(
                asset_for(kind, names.get(kind) or self.default_voice(fetch=True))
            )
        return self._placements[kind]

    @cached_property
    def encoder(self) -> TextEncoder:
        """The text encoder, which perception and memory share."""
        asset = asset_for(Kind.TEXT)
        return TextEncoder(self.models.ready(asset), name=asset.name)

    @cached_property
    def backbone(self) -> Backbone:
        """The pretrained encoder that the text model is tuned from."""
        return Backbone(self.models.ready(asset_for(Kind.READER, READER)), name=READER)

    @cached_property
    def perceiver(self) -> Perceiver:
        """Reads a turn's emotion, intent and danger."""
        return Perceiver(TextModel(self.backbone, self.settings.heads.text))

    @cached_property
    def memory(self) -> Memory:
        """Every user's memory, in `data_dir` or on the configured servers."""
        settings, feel = self.settings, self.perceiver.feeling
        checks, judge = self.fact_checks, self.judge
        return Memory.open(settings.data_dir, self.encoder, settings.memory, feel=feel, checks=checks, judge=judge)

    @cached_property
    def features(self) -> Features:
        """The pretrained models under the judge. The larger two load when first needed."""

        def matcher() -> TextEncoder:
            return TextEncoder(self.models.ready(asset_for(Kind.READER, READER)), name=READER, graph=WHOLE_GRAPH)

        reranker = Reranker(self.models.ready(asset_for(Kind.RERANKER, RERANKER)), name=RERANKER)
        return Features(self.encoder, matcher, reranker, self.fact_checks.infer)

    @cached_property
    def judge(self) -> Judge:
        """Decides whether a memory bears on a turn, or on a request to forget."""
        return TrainedJudge(self.features, load_heads(self.settings.heads.memory))

    @cached_property
    def fact_checks(self) -> FactChecks:
        """The entailment model among them loads when the first statement is checked."""
        entailment = EntailmentModel(lambda: self.models.ready(asset_for(Kind.ENTAILMENT, ENTAILMENT)))
        return fact_checks(self.perceiver.text, entailment)

    @cached_property
    def personas(self) -> dict[str | None, Persona]:
        """By name, with the usual one under None. Raises `ConfigError` if a file or a document is bad."""
        files = persona_files(self.settings)
        made = {each: self._persona(each) for each in {*files.values()}}
        return {None: HEARTSAY, **{key: made[each] for key, each in files.items()}}

    @cached_property
    def tool_servers(self) -> "ToolServers | None":
        """Those of `mcp.servers`, none of which is started until a call may need it."""
        if not (file := self.settings.mcp.servers):
            return None
        from heartsay.dialogue.mcp_tools.file import read_servers
        from heartsay.dialogue.mcp_tools.servers import ToolServers

        return ToolServers(read_servers(file), self.settings.user, self.settings.mcp.timeout_seconds)

    @cached_property
    def extraction(self) -> ExtractionScheduler:
        """The one scheduler of this process, so that any number of conversations cost one cache."""
        settings = self.settings
        enabled = settings.extraction.enabled and settings.consent.memory
        extractor = Extractor(self.memory, self.llm) if enabled else None
        return ExtractionScheduler(self.memory, extractor, shares_cores=not settings.llm.base_url)

    @cached_property
    def llm(self) -> LanguageModel:
        """The endpoint at `llm.base_url`, or without one, the embedded model."""
        if self.settings.llm.base_url:
            from heartsay.llm.endpoint import EndpointModel

            return EndpointModel(self.settings.llm)
        placed = self.placement(Kind.LLM)
        folder = self.models.ready(placed.asset)
        if placed.device != "cpu":
            from heartsay.llm.accelerated import AcceleratedModel

            return AcceleratedModel.load(folder, self.settings.llm, placed.device)
        from heartsay.llm.embedded import EmbeddedModel

        return EmbeddedModel(folder, self.settings.llm, threads=self.threads)

    @cached_property
    def whisper(self) -> "Whisper":
        """The STT model."""
        return self._whisper(self.placement(Kind.ASR).asset)

    @cached_property
    def voice_encoder(self) -> "VoiceEncoder":
        """The early layers of whisper-base, which voice emotion listens through whichever model transcribes."""
        from heartsay_audio.emotion import VoiceEncoder

        return VoiceEncoder(self._path(Kind.ASR, VOICE_ENCODER), name=VOICE_ENCODER, threads=self.threads)

    @cached_property
    def analyzer(self) -> "SpeechAnalyzer":
        """Every model that listens."""
        from heartsay.voice import SpeechAnalyzer
        from heartsay.voice.heads import SpeechHeads
        from heartsay_audio.emotion import VoiceEmotionModel
        from heartsay_audio.vad import SileroVad

        emotion = VoiceEmotionModel.load(self.settings.heads.voice_emotion)
        if emotion.encoder != VOICE_ENCODER:
            raise ModelError(f"The voice emotion head is for {emotion.encoder}: retrain it with `heartsay train`.")
        heads = SpeechHeads(self.encoder, self.settings.heads.speech)
        # whisper-large-v3-turbo hears a confident "Thank you." in a sneeze, where whisper-base doubts its own words.
        referee = self._whisper(asset_for(Kind.ASR, VOICE_ENCODER)) if "large" in self.whisper.name else None
        return SpeechAnalyzer(
            SileroVad(), self.whisper, self.voice_encoder, emotion, heads, self.settings.asr.vocabulary, referee
        )

    def default_voice(self, *, fetch: bool = False) -> str:
        """The voice of a user who has chosen none. With `fetch`, the hub may be asked whether it has Kokoro."""
        voice = self.settings.tts.voice
        if voice != AUTO:
            return voice
        return PIPER_VOICE if isinstance(self.devices.gpu, Gpu) else auto_voice(self.models, fetch=fetch)

    def installed_voices(self) -> list[str]:
        """The voices that a user can choose without a download."""
        return installed_voices(self.models)

    @cached_property
    def speaker(self) -> "Speaker":
        """The TTS model, in the default voice."""
        return self.speaker_for(self.default_voice(fetch=True))

    def speaker_for(self, voice: str) -> "Speaker":
        """The TTS model in this voice, which is fetched if need be, and stays loaded. Any thread may ask."""
        from heartsay_audio.speakers import open_speaker

        if voice not in self._speakers:
            with self._loading_voice:
                if voice not in self._speakers:
                    path, device = self._path(Kind.VOICE, voice), self.placement(Kind.VOICE).device
                    self._speakers[voice] = open_speaker(path, device=device, threads=self.threads)
        return self._speakers[voice]

    def sample_speaker(self) -> "Speaker":
        """A second voice, which plays the person in the demo and in benchmarks."""
        from heartsay_audio.speakers import open_speaker

        path = self._path(Kind.VOICE, self.settings.tts.sample_voice)
        return open_speaker(path, threads=self.threads, repeatable=True)

    def _persona(self, file: PersonaFile) -> Persona:
        folder = file.documents
        documents = Documents(folder, self.features.matcher) if folder else None
        return Persona(file.name, file.manner, file.greeting, file.voice, file.vocabulary, documents)

    def _connect_tools(self) -> None:
        if self.tool_servers:
            self.tool_servers.connect()

    def _speaker_of(self, persona: Persona) -> "Speaker":
        return self.speaker_for(persona.voice) if persona.voice else self.speaker

    def _chosen(self, voice: str) -> "Speaker | None":
        """A user's choice is never a path or a download. It may have been made on another machine."""
        try:
            return self.speaker_for(voice) if voice in self.installed_voices() else None
        except (ModelError, ModelLoadError) as error:
            logger.warning("%s The default voice speaks instead.", error)
            return None

    def _only_reads_files(self) -> bool:
        """Downloads show one bar and stop at Ctrl+C, and trials of a GPU need its memory, so those go one at a time."""
        assets = needed_assets(self.settings, self.default_voice())
        missing = {each.name for each in assets if not self.models.has(each)}
        return missing <= {self.settings.tts.sample_voice} and not isinstance(self.devices.gpu, Gpu)

    def _warm_llm(self, check: bool) -> None:
        if check:
            self.llm.check()
        conversation = self.conversation(guest=True)
        conversation.prepare()
        conversation.close()

    def _read_examples(self, cancel: Cancel) -> None:
        OrderReader(self.llm).prepare(cancel)
        for persona in dict.fromkeys(self.personas.values()):
            Recollector(self.llm).prepare(persona, cancel)
            if persona.documents:
                Answerer(self.llm).prepare(persona.documents, cancel)

    def _warm_others(self, voice: bool) -> None:
        self._load_late_models()
        if voice:
            self.analyzer.warm_up()
            for speaker in {self.speaker, *map(self._speaker_of, self.personas.values())}:
                speaker.speak("Hello.")

    def _load_late_models(self) -> None:
        """Loading one in the middle of a call would hold up the audio."""
        self.judge.about("a greeting", ["Hello."], "Hello.")
        if self.settings.extraction.enabled or any(each.documents for each in self.personas.values()):
            self.fact_checks.infer("Hello.", "Hello.")

    def _whisper(self, asset: Asset) -> "Whisper":
        from heartsay_audio.stt import Whisper

        folder = self.models.ready(asset)
        if asset.device != "cpu":
            from heartsay_audio.accelerated.whisper import TorchEngine

            return Whisper(TorchEngine.load(folder, asset.device), name=asset.name)
        from heartsay_audio.ctranslate import CTranslateEngine

        return Whisper(CTranslateEngine(folder, threads=self.threads), name=asset.name)

    def _path(self, kind: Kind, name: str) -> Path:
        return self.models.ready(asset_for(kind, name))
