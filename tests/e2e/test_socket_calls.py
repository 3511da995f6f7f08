"""Four calls at once over the voice WebSocket, with the real models."""

import asyncio

from heartsay.llm.embedded import EmbeddedChat
from heartsay_lab.speed.calls import dial

SISTERS = {"ana": "London", "ben": "Toronto", "cho": "Paris", "dev": "Chicago"}


async def test_four_callers_at_once_each_get_their_own_reply_and_memories(runtime, any_llm, served, say, monkeypatch):
    question, everyone = say("Where does my sister live?"), asyncio.Barrier(len(SISTERS))

    async def ask(user):
        async with dial(f"127.0.0.1:{served.server.port}", user) as caller:
            await everyone.wait()
            return await caller.say(question)

    def cities(text):
        return {city for city in SISTERS.values() if city in text}

    def noting(chat, request):
        prompts.append(cities(str(request.messages)))
        return stream(chat, request)

    prompts, stream = [], EmbeddedChat.stream
    monkeypatch.setattr(EmbeddedChat, "stream", noting)
    for user, city in SISTERS.items():
        runtime.memory.add_fact(user, f"My sister lives in {city}.")
    answers = await asyncio.gather(*map(ask, SISTERS))
    for (user, city), answer in zip(SISTERS.items(), answers, strict=True):
        assert cities(str(answer.turn["memories"])) == {city}
        assert answer.turn["error"] is None and answer.audio_seconds > 0.5
        assert served.turns(user)[-2:] == [answer.turn["transcript"], answer.turn["reply"]]
    assert {tuple(each) for each in prompts if each} == {(city,) for city in SISTERS.values()}
