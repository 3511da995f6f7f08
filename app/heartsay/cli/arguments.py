"""Every command and its options."""

import argparse
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING

from heartsay.cli import (
    options_ab,
    options_answers,
    options_calls,
    options_conversations,
    options_latency,
    options_room,
    options_serve,
)
from heartsay.cli.options import Parser, at_least, command, group
from heartsay.errors import ConfigError

if TYPE_CHECKING:
    from heartsay.cli.options import Commands


def parser() -> argparse.ArgumentParser:
    root = Parser(prog="heartsay", description="A voice companion that hears how you feel, and remembers.")
    root.add_argument("--version", action="version", version=f"heartsay {version('heartsay')}")
    commands = root.add_subparsers(required=True, metavar="COMMAND")
    for add in (_conversing, _memory, _setup, _training, options_room.declare):
        add(commands)
    evaluate = group(commands, "eval", "measure the published figures")
    for benchmarks in (options_latency, options_calls, options_answers, options_ab, options_conversations):
        benchmarks.declare(evaluate)
    _evaluation(evaluate)
    options_serve.declare(commands, evaluate)
    return root


def _conversing(commands: "Commands") -> None:
    talk = command(commands, "talk", "talk:talk", "converse by microphone, or from recordings")
    talk.add_argument("--in", dest="inputs", nargs="+", action="extend", type=Path, metavar="FILE", help="your turns")
    talk.add_argument("--out", type=Path, metavar="FILE", help="where to write the spoken replies to --in")
    talk.add_argument("--input-device", metavar="DEVICE", help="a microphone's number, or part of its name")
    talk.add_argument("--output-device", metavar="DEVICE", help="a loudspeaker's number, or part of its name")
    talk.add_argument("--list-devices", action="store_true", help="list the sound devices and stop")
    command(commands, "chat", "chat:chat", "converse by typing; each line is a turn")
    demo = command(commands, "demo", "demo:demo", "a short spoken conversation over two visits")
    demo.add_argument("--out", type=Path, metavar="FILE", help="where to write a recording of it")
    analyze = command(commands, "analyze", "analyze:analyze", "read words, feeling, intent and risk; stores nothing")
    analyze.add_argument("files", nargs="*", type=Path, metavar="FILE", help="recordings")
    analyze.add_argument("--text", metavar="TEXT", help="typed words, or - for one text a line of standard input")
    analyze.add_argument("--same-speaker", action="store_true", help="they are one person's successive turns")


def _memory(commands: "Commands") -> None:
    memory = group(commands, "memory", "see and change what is remembered")
    listing = command(memory, "list", "memory:list_facts", "show the facts that hold now")
    listing.add_argument("--history", action="store_true", help="and those that no longer do")
    search = command(memory, "search", "memory:search", "recall, as a turn would")
    search.add_argument("query", metavar="QUERY", help="or - for one query a line of standard input")
    search.add_argument("-k", type=at_least(1), default=5, metavar="N", help="how many memories (default 5)")
    search.add_argument("--alpha", type=float, metavar="A", help="weight of meaning against feeling, 0 to 1")
    importing = command(memory, "import", "memory:import_file", "store an export, past turns, or other chats")
    importing.add_argument("file", type=Path, metavar="FILE")
    command(memory, "add", "memory:add", "remember a fact").add_argument("text", metavar="TEXT")
    edit = command(memory, "edit", "memory:edit", "correct a fact")
    edit.add_argument("id", metavar="ID")
    edit.add_argument("text", metavar="TEXT")
    forget = command(memory, "forget", "memory:forget", "delete a memory, or everything")
    forget.add_argument("id", nargs="?", metavar="ID")
    forget.add_argument("--dry-run", action="store_true", help="show what would go, and delete nothing")
    forget.add_argument("--all", action="store_true", help="everything about this user")
    forget.add_argument("--yes", action="store_true", help="confirm --all")
    export = command(memory, "export", "memory:export", "print all that is stored about this user")
    export.add_argument("--out", type=Path, metavar="FILE", help="write it to a file that only you can read")
    command(memory, "extract", "memory:extract", "have the LLM draw facts from the turns that it has not read")
    command(memory, "reindex", "memory:reindex", "build the search index again from the record")


def _setup(commands: "Commands") -> None:
    consent = command(commands, "consent", "consent:consent", "turn memory or voice emotion on or off for a user")
    for switch in ("--memory", "--voice-emotion"):
        consent.add_argument(switch, choices=("on", "off"), type=str.lower)
    models = group(commands, "models", "the pretrained models")
    pull = command(models, "pull", "models:pull", "download and convert what is missing or damaged")
    pull.add_argument("--force", action="store_true", help="fetch everything again")
    command(models, "list", "models:list_models", "show the models that the settings need")
    command(commands, "doctor", "doctor:doctor", "test every part, and say where it runs")


def _training(commands: "Commands") -> None:
    train = group(commands, "train", "retrain a head on your own data")
    voice = command(train, "voice", "train:voice", "train the voice emotion head")
    voice.add_argument("data", type=Path, metavar="MANIFEST", help="a CSV of path,speaker,family, or its folder")
    voice.add_argument("--neutral", nargs="+", type=Path, default=[], metavar="DIR", help="ordinary speech")
    voice.add_argument("--voices", nargs="+", default=[], metavar="NAME", help="Piper voices to add as neutral")
    voice.add_argument("--noise", type=Path, metavar="DIR", help="noises to mix in")
    text = command(train, "text", "train:text", "tune the text model: emotion, intent, dialogue acts and danger")
    text.add_argument("data", type=Path, metavar="DIR", help="the text corpora")
    for head in (voice, text):
        head.add_argument("--out", type=Path, metavar="FILE", help="where to write the head (default: here)")
        head.add_argument("--cache", type=Path, metavar="DIR", help="where to keep features, so that a run resumes")


def _evaluation(evaluate: "Commands") -> None:
    alpha = command(evaluate, "alpha", "eval_memory:alpha", "what the emotion term of recall adds, against α = 1")
    alpha.add_argument("path", type=Path, metavar="PATH", help="a CSV of id,emotion,text")
    scale = command(evaluate, "scale", "eval_memory:scale", "time import and recall as memory grows")
    scale.add_argument("--sizes", nargs="+", type=at_least(100), default=[2000, 20000], metavar="N")
    emotion = command(evaluate, "emotion", "eval_emotion:emotion", "held-out figures of perception and the guard")
    emotion.add_argument("data", type=Path, metavar="DIR", help="the corpora")
    emotion.add_argument("--out", type=Path, default=Path("emotion-report"), metavar="DIR", help="for the plots")
    emotion.add_argument("--text-only", action="store_true", help="skip voice emotion and fusion")
    emotion.add_argument("--cache", type=Path, metavar="DIR", help="where to keep features, so that a run resumes")


def overrides(options: argparse.Namespace) -> dict[str, object]:
    """The settings that the options give, by dotted name."""
    given: dict[str, object] = {}
    for pair in options.set:
        name, equals, value = pair.partition("=")
        if not equals:
            raise ConfigError(f"--set {pair} has no value: write it as NAME=VALUE.")
        given[name.strip()] = value
    for key, value in vars(options).items():
        if key.startswith("setting:") and value is not None:
            given[key.removeprefix("setting:")] = value
    return given
