"""`heartsay chat`."""

import sys
import time
from argparse import Namespace

from heartsay.cli.stdin import lines
from heartsay.cli.terminal import Terminal, plain
from heartsay.cli.views import LABEL_WIDTH, reasons, rows
from heartsay.dialogue import Clause, Conversation
from heartsay.errors import InputError
from heartsay.runtime import Runtime


def chat(options: Namespace, runtime: Runtime, terminal: Terminal) -> None:
    terminal.status("Loading the models")
    conversation = runtime.conversation()
    live = sys.stdin.isatty() and not terminal.as_json
    try:
        if live:
            conversation.prefill()
        if not terminal.as_json:
            terminal.show(rows([("Heartsay", plain(conversation.greeting(), "bold cyan"))]))
            _prompt(terminal, live)
        for line in lines():
            try:
                _turn(conversation, line, terminal, live)
            except InputError as error:
                terminal.problem(str(error))
            _prompt(terminal, live)
    finally:
        conversation.close()


def _prompt(terminal: Terminal, live: bool) -> None:
    terminal.show("")
    if live:
        terminal.out.print(plain(f"{'you':>{LABEL_WIDTH}}  ", "dim"), end="")


def _turn(conversation: Conversation, line: str, terminal: Terminal, live: bool) -> None:
    def stream(clause: Clause) -> None:
        terminal.out.print(plain(clause.text + " ", "bold cyan"), end="", soft_wrap=True)
        if live:
            time.sleep(clause.pause)

    if not terminal.as_json:
        if not live:
            terminal.show(rows([("you", plain(line, "bold"))]))
        terminal.out.print(plain(f"{'Heartsay':>{LABEL_WIDTH}}  ", "dim"), end="")
    turn = conversation.say(line, on_clause=None if terminal.as_json else stream)
    terminal.show("")
    terminal.result(turn.to_json(), rows(reasons(turn)))
    if turn.error:
        terminal.problem(turn.error)
