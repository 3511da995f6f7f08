"""What all commands share: the common options, the runtime that those configure, and how errors end a command."""

import os
import re
import sys
from collections import deque
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer.core import TyperCommand, TyperOption

from heartsay.cli.terminal import Terminal
from heartsay.errors import ConfigError, HeartsayError, InputError

if TYPE_CHECKING:
    from heartsay.runtime import Runtime

BAD_INPUT = 2
# Other words that start with a dash, such as "-5" or "- likes tea", are values.
_OPTION = re.compile(r"--\Z|--?[A-Za-z][\w-]*(=|\Z)")


class Invocation(typer.Context):
    """What a command is given: the runtime for its settings, and the terminal for its output."""

    runtime: "Runtime"
    terminal: Terminal

    @property
    def flags(self) -> dict[str, object]:
        """The values of the `setting` options that were given, by the setting's dotted name."""
        flags: dict[str, object] = self.meta.setdefault(__name__, {})
        return flags


def setting(name: str, flag: str, metavar: str | None, help: str) -> Any:
    """An option that overrides the setting `name`. The command reads its value from the runtime's settings."""

    def record(ctx: Invocation, value: object) -> object:
        if value not in (None, False):
            ctx.flags[name] = value
        return value

    return typer.Option(flag, metavar=metavar, help=help, callback=record)


def _common(
    user: Annotated[str | None, setting("user", "--user", "NAME", "Whose memory to use.")] = None,
    data_dir: Annotated[str | None, setting("data_dir", "--data-dir", "DIR", "Where memory is stored.")] = None,
    device: Annotated[str | None, setting("device", "--device", "auto|cpu|cuda", "Where the models run.")] = None,
    region: Annotated[str | None, setting("region", "--region", "CODE", "Country for crisis lines, as in GB.")] = None,
    persona: Annotated[str | None, setting("persona", "--persona", "NAME|FILE", "Who Heartsay is.")] = None,
    llm_url: Annotated[
        str | None, setting("llm.base_url", "--llm-url", "URL", "An OpenAI-compatible endpoint, to use as the LLM.")
    ] = None,
    llm_model: Annotated[str | None, setting("llm.model", "--llm-model", "NAME", "The LLM to use.")] = None,
    config: Annotated[Path | None, typer.Option(metavar="FILE", help="A TOML file of settings.")] = None,
    pairs: Annotated[list[str] | None, typer.Option("--set", metavar="NAME=VALUE", help="Any other setting.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print only JSON, one object a line.")] = False,
    debug: Annotated[bool, typer.Option("--debug", help="Show tracebacks and libraries' warnings.")] = False,
) -> None:
    """Declares the options that every command takes."""


@cache
def _common_options() -> list[Any]:
    app = typer.Typer(add_completion=False)
    app.command()(_common)
    return typer.main.get_command(app).params


class Command(TyperCommand):
    """A command that takes the common options, and whose function is given an `Invocation`.

    An option whose metavar ends in "..." takes several values at once, as in `--in a.wav b.wav`.
    A `HeartsayError` or an `AudioError` ends the command with its message and status 2.
    """

    context_class = Invocation

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.params += _common_options()

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Let an option whose metavar ends in "..." take several values, and refuse one that has none."""
        return super().parse_args(ctx, args if ctx.resilient_parsing else self._paired(ctx, args))

    def _paired(self, ctx: Invocation, args: list[str]) -> list[str]:
        """Put each value after its own option, and the arguments last.

        Left to itself, Typer gives an option exactly one word, even the next option: `--user --dry-run`.
        """
        valued = {each.opts[0]: each for each in self.params if isinstance(each, TyperOption) and not each.is_flag}
        words = deque(args)
        options: list[str] = []
        arguments: list[str] = []
        while words and (word := words.popleft()) != "--":
            if word not in valued:
                (options if _OPTION.match(word) else arguments).append(word)
                continue
            if not words or _OPTION.match(words[0]):
                ctx.fail(f"{word} needs a value.")
            options += [word, words.popleft()]
            while (valued[word].metavar or "").endswith("...") and words and not _OPTION.match(words[0]):
                options += [word, words.popleft()]
        return [*options, "--", *arguments, *words]

    def invoke(self, ctx: Any) -> int:
        """Run the command with a runtime and a terminal, and give its exit status. Bad input prints one line."""
        common = {each.name: ctx.params.pop(each.name) for each in _common_options()}
        # NumPy's work here is tiny, and its idle threads would spin on the cores that the models need.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
        # The hub's client has a log handler of its own, and would print each retry.
        os.environ.setdefault("HF_HUB_VERBOSITY", "warning" if common["debug"] else "error")
        from heartsay.config import load_settings
        from heartsay.runtime import Runtime
        from heartsay_audio import AudioError

        with Terminal(as_json=common["as_json"], debug=common["debug"]) as ctx.terminal:
            try:
                settings = load_settings(common["config"], _overrides(common["pairs"] or ()) | ctx.flags)
                with Runtime(settings, ctx.terminal.progress) as ctx.runtime:
                    super().invoke(ctx)
            except (HeartsayError, AudioError) as error:
                if common["debug"]:
                    raise
                ctx.terminal.problem(str(error))
            except BrokenPipeError:
                # The reader has had enough, as `head` does. Python would complain again when it flushes.
                os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
                return 0
        return BAD_INPUT if ctx.terminal.problems else 0


def _overrides(pairs: Sequence[str]) -> dict[str, object]:
    given: dict[str, object] = {}
    for pair in pairs:
        name, equals, value = pair.partition("=")
        if not equals:
            raise ConfigError(f"--set {pair} has no value: write it as NAME=VALUE.")
        given[name.strip()] = value
    return given


def exclusive(given: dict[str, bool], *, required: bool = False) -> None:
    """Raise `InputError` if more than one of these options was given, or none when one is `required`."""
    if sum(given.values()) > 1 or (required and not any(given.values())):
        raise InputError(f"Give either {' or '.join(given)}{', but not both' * any(given.values())}.")


def check_output(out: Path | None, inputs: Sequence[Path] = ()) -> None:
    """Raise `InputError` now if `out` cannot be written later, or is one of the `inputs`."""
    if out is None:
        return
    if out.is_dir() or not out.parent.is_dir() or not os.access(out if out.exists() else out.parent, os.W_OK):
        raise InputError(f"{out} cannot be written: name a file in a folder that exists and is yours.")
    if out.exists() and any(out.samefile(each) for each in inputs):
        raise InputError(f"{out} is also an input, and would be lost: choose another name for --out.")
