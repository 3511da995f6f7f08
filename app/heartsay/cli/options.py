"""What every command's options are made of. Each names its function as "module:function", loaded only when it runs."""

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

if TYPE_CHECKING:
    Commands = argparse._SubParsersAction["Parser"]

_FLAGS = {
    "user": ("user", "NAME", "whose memory to use"),
    "data-dir": ("data_dir", "DIR", "where memory is stored"),
    "device": ("device", "auto|cpu|cuda", "where the models run"),
    "region": ("region", "CODE", "country for crisis lines, such as US or GB"),
    "llm-url": ("llm.base_url", "URL", "an OpenAI-compatible endpoint, in place of the embedded LLM"),
    "llm-model": ("llm.model", "NAME", "the LLM to use"),
}


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"heartsay: {message}: see `{self.prog} --help`.\n")


def at_least(least: int) -> Callable[[str], int]:
    def whole_number(text: str) -> int:
        if int(text) < least:
            raise argparse.ArgumentTypeError(f"must be {least} or more")
        return int(text)

    return whole_number


def command(commands: "Commands", name: str, run: str, summary: str) -> argparse.ArgumentParser:
    added = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
    added.set_defaults(run=run)
    common = added.add_argument_group("options of every command")
    for flag, (setting, metavar, explanation) in _FLAGS.items():
        common.add_argument(f"--{flag}", dest=f"setting:{setting}", metavar=metavar, help=explanation)
    common.add_argument("--config", type=Path, metavar="FILE", help="a TOML file of settings")
    common.add_argument("--set", action="append", default=[], metavar="NAME=VALUE", help="any other setting")
    common.add_argument("--json", action="store_true", help="print only JSON, one object a line")
    common.add_argument("--debug", action="store_true", help="show tracebacks and libraries' warnings")
    return added


def group(commands: "Commands", name: str, summary: str) -> "Commands":
    return commands.add_parser(name, help=summary, description=summary).add_subparsers(required=True, metavar="COMMAND")
