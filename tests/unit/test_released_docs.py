"""What the first release's docs told people to type still works, unless CHANGELOG.md lists the change.

The samples are in released_docs.toml. They run on real stores and a real server, with stand-ins for the models.
The command lines in NOT_RUN are only parsed, with their settings loaded and validated.
Lines for other programs, such as docker, pip, lk and scripts/test, are left out.
"""

import json
import re
import shlex
import shutil
import subprocess
import tomllib
from pathlib import Path

import pytest
from typer.core import TyperCommand
from websockets.sync.client import connect

from heartsay.accounts import Accounts, token_id
from heartsay.cli import main
from heartsay.runtime import Runtime
from heartsay_lab.studies.ab import load_persona
from memory_fakes import WordEmbedder, feel
from server_fakes import fake_runtime, serve  # noqa: F401

ROOT = Path(__file__).parents[2]
SAMPLES = tomllib.loads((ROOT / "tests/released_docs.toml").read_text("utf-8"))
CHANGED = ("train intent", "train risk")
NOT_RUN = {
    "serves until it is stopped": r"serve|room(?! --invite)",
    "needs real speech models or a sound device, as in tests/e2e": r"talk|demo|doctor|analyze(?! --text)",
    "takes minutes, or downloads": r"eval (?!.*--check)|train|models pull",
    "needs other servers": r".*(--llm-url|servers\.toml)",
}
# A sample's optional parts are all given, with a value for each placeholder.
PLACEHOLDERS = {"--tasks ...": "--tasks questions summaries", "--conditions ...": "--conditions none history"}
PLACEHOLDERS |= {"--limit N": "--limit 2", "[": "", "]": ""}
_STARTS = re.compile(r"(?:\w+=\S+ |docker compose exec \w+ )?(?:heartsay|scripts/run|docker run .* heartsay:cpu)( .*|)")


def blocks(language, page=""):
    return [each["text"] for each in SAMPLES["blocks"] if each["language"] == language and page in each["page"]]


def command_lines():
    """The arguments of each line that starts Heartsay, directly, by scripts/run or in a container."""
    text = "".join([*blocks("sh"), SAMPLES["inline"]]).replace("\\\n", "")
    for placeholder, value in PLACEHOLDERS.items():
        text = text.replace(placeholder, value)
    found = (_STARTS.fullmatch(line.removesuffix(" &")) for line in text.splitlines())
    return sorted({shlex.join(shlex.split(each[1], comments=True)) or "serve" for each in found if each})


KEPT = [line for line in command_lines() if not line.startswith(CHANGED)]
PARSED = [line for line in KEPT if re.match("|".join(NOT_RUN.values()), line)]


@pytest.fixture
def workplace(tmp_path, monkeypatch):
    """A folder with the files that the samples name, where every runtime gets the stand-in models."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HEARTSAY_DATA_DIR", str(tmp_path / "data"))
    monkeypatch.setenv("HEARTSAY_MODELS_DIR", str(tmp_path / "models"))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    shutil.copytree(ROOT / "configs", "configs")
    shutil.copy(ROOT / "tests/es_memeval_small.json", "evo_emo.json")
    Path("turns.jsonl").write_text(*blocks("json", "storage"))
    with fake_runtime(tmp_path / "unused") as fake:
        for part in ("encoder", "perceiver", "llm"):
            monkeypatch.setattr(Runtime, part, getattr(fake, part))


@pytest.fixture
def heartsay(workplace, monkeypatch, capsys):
    def run(line, typed="I keep bees.\n"):
        Path("stdin").write_text(typed)
        with Path("stdin").open() as stdin:
            monkeypatch.setattr("sys.stdin", stdin)
            status = main(shlex.split(line))
        out, err = capsys.readouterr()
        assert status == 0, err
        return out

    return run


def test_the_samples_are_all_found_and_the_changelog_lists_those_left_out():
    assert (len(KEPT), len(PARSED)) == (77, 43)
    assert [len(blocks(language)) for language in ("python", "js", "json", "toml")] == [4, 1, 2, 1]
    assert all(f"`{command}`" in (ROOT / "CHANGELOG.md").read_text("utf-8") for command in CHANGED)


@pytest.mark.parametrize("line", [line for line in KEPT if line not in PARSED])
def test_a_quick_command_runs(line, heartsay, monkeypatch):
    for name, value in {"URL": "ws://127.0.0.1:7880", "API_KEY": "key", "API_SECRET": "s" * 32}.items():
        monkeypatch.setenv(f"LIVEKIT_{name}", value)
    if line.startswith("users") and not line.startswith("users add"):
        heartsay("users add nadia")
        line = line.replace("TOKEN_ID", token_id(Accounts(Path("data")).new_token("nadia")))
    if line.startswith("memory"):
        line = line.replace("FACT_ID", json.loads(heartsay("memory add 'I keep bees on the roof.' --json"))["id"])
    assert heartsay(line, "073918\n" if line.startswith("users pin") else "I keep bees.\n").strip()


@pytest.mark.parametrize("line", PARSED)
def test_a_long_command_is_parsed_and_validated_but_not_run(line, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(ROOT / "configs", "configs")
    reached = []
    monkeypatch.setattr(TyperCommand, "invoke", lambda _, ctx: reached.append(ctx))
    words = shlex.split(line)
    assert main(words) == 0
    (ctx,) = reached
    given = [*ctx.params.values(), *ctx.flags.values(), *ctx.command_path.split()]
    taken = {str(each) for value in given for each in (value if isinstance(value, list | tuple) else [value])}
    assert {word for word in words if not word.startswith(("--", "configs/"))} <= taken


def test_a_turn_has_every_documented_key(heartsay):
    documented, printed = json.loads(*blocks("json", "commands")), json.loads(heartsay("chat --json"))
    assert documented.keys() <= printed.keys()
    for key in ("emotion", "policy", "timing_ms", "guard"):
        assert documented[key].keys() <= printed[key].keys()
    (recalled,) = json.loads(heartsay("chat --json", "What do I keep? Is it bees?\n"))["memories"][:1]
    assert documented["memories"][0].keys() <= recalled.keys()


def test_the_companion_sample(workplace, capsys):
    exec(*blocks("python", "commands"), names := {})
    assert names["turn"].reply in capsys.readouterr().out
    assert any("Porto" in memory.text for memory in names["turn"].memories)


def test_the_memory_sample(tmp_path, capsys):
    exec(*blocks("python", "memory"), {"data_dir": tmp_path, "embedder": WordEmbedder(), "read_emotion": feel})
    assert "Pip" in capsys.readouterr().out


def test_the_persona_sample(tmp_path):
    (tmp_path / "ana.toml").write_text(*blocks("toml"))
    assert len(load_persona(str(tmp_path / "ana.toml")).scenarios) == 1


def at(served, sample):
    """The sample, pointed at the test's server in place of the default port."""
    assert "127.0.0.1:8000" in sample
    return sample.replace("127.0.0.1:8000", served.url.removeprefix("http://"))


def test_the_openai_client_sample(serve, capsys):  # noqa: F811
    served = serve()
    exec(at(served, *blocks("python", "api")), names := {})
    names["client"].close()
    assert capsys.readouterr().out.strip().endswith(names["chunk"].heartsay["emotion"]["label"])
    assert served.turns("nadia", "user") == [names["messages"][0]["content"]]


def test_the_voice_socket_sample(serve, capsys):  # noqa: F811
    exec(at(serve(), *blocks("python", "page")), names := {})
    assert names["audio"] and capsys.readouterr().out.strip()


def test_the_token_samples(serve, lacking, monkeypatch):  # noqa: F811
    served = serve()
    token = served.token("nadia")
    served.runtime.memory.add_fact("nadia", "I keep bees.")
    # The browser's sample is one call, so Python's client offers the same subprotocols.
    protocols = re.findall(r'"(.*?)"', *blocks("js"))
    with connect(f"{served.ws_url}/v1/voice", subprotocols=[protocols[0], protocols[1] + token]) as socket:
        assert socket.subprotocol == protocols[0]
    if not shutil.which("curl"):
        lacking("curl is not installed")
    (curl,) = re.findall(r"^curl .*", "".join(blocks("sh")), re.MULTILINE)
    monkeypatch.setenv("TOKEN", token)
    assert "I keep bees." in subprocess.run(at(served, curl), shell=True, capture_output=True, text=True).stdout
