import pytest

from dialogue_fakes import PERCEIVER, ScriptedLlm
from extraction_fakes import PromptMemory
from heartsay.config import Settings
from heartsay.dialogue import ConcernCache, Conversation
from heartsay.memory import KeywordJudge, MemorySettings
from heartsay.runtime import Runtime
from memory_fakes import Clock, WordEmbedder, feel


@pytest.fixture(scope="module", autouse=True)
def judge_without_weights():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Runtime, "judge", KeywordJudge())
        yield


@pytest.fixture
def time():
    return Clock()


@pytest.fixture
def store(tmp_path, time):
    with PromptMemory.open(
        tmp_path / "store", WordEmbedder(), MemorySettings(timezone="UTC"), feel=feel, clock=time
    ) as opened:
        yield opened


@pytest.fixture
def converse(store, time):
    """Start conversations on one memory. They have already said that they are an AI, unless `greeted` is off."""
    started, concerns = [], ConcernCache()

    def start(llm=None, user="nadia", greeted=True, restarted=False, perceiver=PERCEIVER, **settings):
        settings.setdefault("extraction", {"enabled": False})
        kept = ConcernCache() if restarted else concerns
        started.append(Conversation(user, Settings(**settings), perceiver, store, llm or ScriptedLlm(), time, kept))
        if greeted:
            started[-1].greeting()
        return started[-1]

    yield start
    for conversation in started:
        conversation.close()
