"""The `heartsay` command."""

import importlib
import os
import sys
from collections.abc import Sequence

from heartsay.cli.arguments import overrides, parser
from heartsay.errors import HeartsayError

__all__ = ["main"]

BAD_INPUT = 2
INTERRUPTED = 130


def main(arguments: Sequence[str] | None = None) -> int:
    try:
        return _run(arguments)
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError:
        # The reader has had enough, as `head` does. Python would complain again when it flushes.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0


def _run(arguments: Sequence[str] | None) -> int:
    options = parser().parse_args(arguments)
    # NumPy's work here is tiny, and its idle threads would spin on the cores that the models need.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # The rest loads only now, so that help and usage errors are instant.
    from heartsay.cli.terminal import Terminal
    from heartsay.config import load_settings
    from heartsay.runtime import Runtime
    from heartsay_audio import AudioError

    module, _, function = options.run.partition(":")
    with Terminal(as_json=options.json, debug=options.debug) as terminal:
        try:
            with Runtime(load_settings(options.config, overrides(options)), terminal.progress) as runtime:
                command = getattr(importlib.import_module(f"heartsay.cli.{module}"), function)
                command(options, runtime, terminal)
        except (HeartsayError, AudioError) as error:
            if options.debug:
                raise
            terminal.problem(str(error))
    return BAD_INPUT if terminal.problems else 0
