"""The official `openai` client against `heartsay serve`, with the real models."""

import json
import signal
import subprocess
import sys
from contextlib import contextmanager

import openai

from heartsay.accounts import Accounts
from openai_clients import client
from server_fakes import serving

GIVE_UP_SECONDS = 600


@contextmanager
def command(data_dir, option):
    """The real command, until SIGTERM."""
    arguments = [sys.executable, "-m", "heartsay", "serve", "--port", "0", "--json", "--data-dir", str(data_dir)]
    with subprocess.Popen([*arguments, option], stdout=subprocess.PIPE, text=True) as server:
        try:
            yield json.loads(server.stdout.readline())["url"]
            server.send_signal(signal.SIGTERM)
            assert server.wait(GIVE_UP_SECONDS) == 0 and not server.stdout.read()
        finally:
            server.kill()


def converse(url, token, *texts):
    """Stream each reply, resending the history as a front end does. Give the last turn."""
    messages = [{"role": "system", "content": "You are a helpful assistant."}]
    http = openai.DefaultHttpxClient(trust_env=False)
    with openai.OpenAI(base_url=f"{url}/v1", api_key=token, timeout=GIVE_UP_SECONDS, http_client=http) as sdk:
        for text in texts:
            messages.append({"role": "user", "content": text})
            chunks = list(sdk.chat.completions.create(model="heartsay", messages=messages, stream=True))
            reply, turn = "".join(chunk.choices[0].delta.content or "" for chunk in chunks), chunks[-1].heartsay
            assert reply and reply == turn["reply"] and turn["stored"] and not turn["error"]
            messages.append({"role": "assistant", "content": reply})
    return turn


def test_a_streamed_conversation_is_remembered_after_a_restart(runtime, any_llm_option, script):
    folder, said = runtime.settings.data_dir, ["My dog is called Biscuit.", "I'm so sad, I failed my driving test."]
    (accounts := Accounts(folder)).add("nadia")
    token = accounts.new_token("nadia")
    with command(folder, any_llm_option) as url:
        before = converse(url, token, *said)
    assert before["emotion"]["family"] == "sadness"

    llm = script("He is called Biscuit.")
    with serving(runtime) as served:
        after = converse(served.url, token, "What is my dog called?")
    assert "Biscuit" in after["memories"][0]["text"] and "Biscuit" in str(llm.requests[-1].messages)
    assert after["session"] != before["session"]
    assert sorted(served.turns("nadia", "user")) == sorted([*said, "What is my dog called?"])


def test_what_it_speaks_it_can_transcribe_with_its_emotion(runtime, script, same_voice):
    script()
    with serving(runtime) as served:
        audio = client(served).audio
        speech = audio.speech.create(model="tts-1", voice="alloy", input="My sister is coming to stay on Friday.")
        file = ("speech.mp3", speech.content)
        heard = audio.transcriptions.create(model="whisper-1", file=file, response_format="verbose_json")
    assert "sister" in heard.text and heard.heartsay["emotion"]["voice"]
