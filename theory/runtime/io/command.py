"""What every command shares: its flags, its one-line errors and its exit codes. Importing this loads no NumPy."""

import argparse
import atexit
import gc
import io
import re
import signal
import sys
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from typing import Any, NamedTuple, NoReturn

from theory.runtime.errors import SolverError

FAILED, BAD_ARGUMENTS, INTERRUPTED = 1, 2, 130


class Parser(argparse.ArgumentParser):
    def __init__(self, **settings: Any) -> None:
        super().__init__(formatter_class=argparse.RawDescriptionHelpFormatter, allow_abbrev=False, **settings)
        self._negative_number_matcher = re.compile(r"-(\.?\d|inf|nan)")  # argparse takes -1e-10 for a flag

    def error(self, message: str) -> NoReturn:
        self.exit(BAD_ARGUMENTS, f"{self.prog}: error: {message}\n")

    def add_output(self) -> None:
        self.add_argument("--out", default=".", metavar="DIR", help="folder for the results (default: this one)")

    def run(self, command: Callable[[argparse.Namespace], None], argv: Sequence[str] | None) -> int:
        """Parse, call the command, and turn what it raises into a line on stderr and an exit code.

        Flags may set the default ``within``: a function of the arguments that gives a context for the command.
        """
        arguments = self.parse_args(argv)
        atexit.register(gc.freeze)  # Python would search all that was imported for garbage, several times, as it exits
        if isinstance(sys.stdout, io.TextIOWrapper):  # what it cannot encode, such as a file's name, is escaped
            sys.stdout.reconfigure(errors="backslashreplace")
        before = signal.signal(signal.SIGTERM, signal.default_int_handler)  # as SLURM sends it at the time limit
        try:
            with arguments.within(arguments) if "within" in arguments else nullcontext():
                command(arguments)
        except (ValueError, SolverError, OSError) as error:
            print(f"{self.prog}: error: {error}", file=sys.stderr)
            return BAD_ARGUMENTS if isinstance(error, ValueError) else FAILED
        except KeyboardInterrupt:
            print(f"{self.prog}: interrupted", file=sys.stderr)
            return INTERRUPTED
        except MemoryError:
            print(f"{self.prog}: error: the request does not fit in memory; make it smaller.", file=sys.stderr)
            return BAD_ARGUMENTS
        finally:
            signal.signal(signal.SIGTERM, before)
        return 0


class Command(NamedTuple):
    name: str
    purpose: str
    examples: str
    add_flags: Callable[[Parser], None]
    run: Callable[[argparse.Namespace], None]  # a lambda around a lazy import, so that --help loads none of the work


def dispatch(package: str, description: str, commands: Sequence[Command], argv: Sequence[str] | None) -> int:
    parser = Parser(prog=package, description=description, epilog=commands[0].examples.split("\n\n")[0])
    choices = parser.add_subparsers(dest="command", required=True, parser_class=Parser)
    for name, purpose, examples, add_flags, run in commands:
        command = choices.add_parser(
            name, help=purpose, description=f"{purpose[0].upper()}{purpose[1:]}.", epilog=examples
        )
        command.set_defaults(run=run)
        add_flags(command)
        command.add_output()
    return parser.run(lambda arguments: arguments.run(arguments), argv)


def count(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise argparse.ArgumentTypeError(f"must be a positive integer, not {text!r}")
    return int(text)
