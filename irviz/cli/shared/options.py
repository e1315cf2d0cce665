"""The options that commands share. One that would have no effect is refused, never ignored."""

import argparse
import math
import os
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

from irviz.errors import UsageError
from irviz.inputs.lines import split_line
from irviz.trace.recipe import DEFAULT_TIMEOUT, Recipe

T = TypeVar("T")

RUN_OPTIONS = ("--pipeline", "--patterns", "--trust", "--skip")
"""These are about the input's own run."""
COMPILER_OPTIONS = ("--opt", "--opt-arg", "--llvm", "--disable", "--max-steps", "--timeout")
"""These also serve the second run of `compare` and `resume`."""


class Parser(argparse.ArgumentParser):
    """Notes which options were given, and refuses a second value where argparse would drop the first."""

    def __init__(self, *arguments: Any, **keywords: Any) -> None:
        super().__init__(*arguments, **keywords)
        self.register("action", None, _StoreOnce)
        self.set_defaults(stored=())


class _StoreOnce(argparse.Action):
    def __call__(
        self, parser: argparse.ArgumentParser, found: argparse.Namespace, value: Any, flag: str | None = None
    ) -> None:
        if flag and self.dest in found.stored and getattr(found, self.dest) != value:
            raise argparse.ArgumentError(self, "given twice, but takes one value")
        setattr(found, self.dest, value)
        found.stored += (self.dest,)


class _Inputs(argparse.Action):
    """`inputs` are the paths alone, so that an output is never written over `FILE:LINE`."""

    def __call__(
        self, parser: argparse.ArgumentParser, found: argparse.Namespace, value: Any, flag: str | None = None
    ) -> None:
        places = [split_line(each) for each in value]
        found.inputs, found.input_lines = [path for path, _ in places], [line for _, line in places]


def add_input(parser: argparse.ArgumentParser, optional: bool = False) -> None:
    parser.add_argument(
        "inputs", metavar="INPUT", nargs="*" if optional else "+", action=_Inputs,
        help="MLIR text or bytecode, a dump log or folder, a saved trace, or - for standard input; "
        "FILE:LINE is the module and the function at that line; "
        "two files are a before and an after",
    )  # fmt: skip
    parser.add_argument(
        "--module", metavar="K", type=positive, help="only this part of a file split by // -----"
    )
    parser.add_argument(
        "--function", metavar="NAME", type=lambda name: name.removeprefix("@"), help="only this function"
    )


def add_recipe(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("what to run").add_argument
    add(
        "-p", "--pipeline", metavar="TEXT", default="",
        help="such as canonicalize,cse; by default the file's RUN line or reproducer, else canonicalize",
    )  # fmt: skip
    add(
        "--patterns", metavar="SET|FILE", action="append", default=[],
        help="an upstream set such as tensor.fold_into_pack_and_unpack, or a PDL, transform or Python file",
    )  # fmt: skip
    add(
        "--trust", action="store_true",
        help="let the file's own pipeline use other files and start programs",
    )  # fmt: skip
    add("--opt", metavar="TOOL", default="", help="use this *-opt instead of the embedded compiler")
    add("--opt-arg", metavar="ARG", action="append", default=[], help="pass it this too, as --opt-arg=--flag")
    add("--llvm", metavar="DIR", default="", help="where the tool's LLVM and its programs are")
    add("--disable", metavar="PATTERN", action="append", default=[], help="run without this pattern")
    add(
        "--skip",
        metavar="N",
        type=positive,
        action="append",
        default=[],
        help="run without this pattern step or fold",
    )
    add("--max-steps", metavar="N", type=count, help="stop after this many steps")
    add(
        "--timeout", metavar="SECONDS", type=_seconds, default=DEFAULT_TIMEOUT,
        help="stop a compiler that stays silent this long (default: %(default)g)",
    )  # fmt: skip


def add_step(parser: argparse.ArgumentParser, default: str | None) -> None:
    help = "0 is the input, last the result" + (f" (default: {default})" if default else "")
    parser.add_argument("--step", metavar="N", type=_step, default=default, help=help)


def add_sources(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--source", metavar="DIR", type=_folder, action="append", default=[],
        help="a source tree in which to find patterns",
    )  # fmt: skip


def add_run_inputs(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("what to run the IR on").add_argument
    add(
        "--input", metavar="[NAME=]VALUE", action="append", default=[],
        help="an argument, by name or position: FILE.npy, a number or a list such as [1,2]",
    )  # fmt: skip
    add(
        "--size", metavar="N", type=count, action="append", default=[],
        help="the size of the next ? in the arguments; the last is for all that follow",
    )  # fmt: skip
    add("--seed", metavar="N", type=count, default=0, help="for the inputs that you don't give (default: 0)")


def add_json(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON")


def given(arguments: argparse.Namespace, flag: str) -> bool:
    name = flag.removeprefix("--").replace("-", "_")
    value = getattr(arguments, name, None)
    return name in arguments.stored or value is True or (isinstance(value, list) and bool(value))


def refuse(arguments: argparse.Namespace, flags: tuple[str, ...], reason: str) -> None:
    """Raise if any of these options was given. `reason` follows its name."""
    if flag := next((each for each in flags if given(arguments, each)), None):
        raise UsageError(f"{flag} {reason}")


def check_recipe(arguments: argparse.Namespace) -> None:
    if not given(arguments, "--opt"):
        refuse(arguments, ("--opt-arg", "--llvm"), "is about your own compiler; name that with --opt TOOL")


def asked_recipe(arguments: argparse.Namespace) -> Recipe:
    return Recipe(
        arguments.pipeline.strip(),
        tuple(arguments.patterns),
        arguments.opt,
        tuple(arguments.opt_arg),
        arguments.llvm,
        tuple(arguments.disable),
        tuple(arguments.skip),
        arguments.max_steps,
        arguments.timeout,
        trusted=arguments.trust,
    )


def value_name(text: str) -> str:
    return f"%{text.removeprefix('%')}"


def _argument_type(
    expected: str, convert: Callable[[str], T], is_valid: Callable[[str], bool]
) -> Callable[[str], T]:
    def parse(text: str) -> T:
        with suppress(ValueError):
            if is_valid(text):
                return convert(text)
        raise argparse.ArgumentTypeError(f"expected {expected}, not {text!r}")

    return parse


positive = _argument_type("a number from 1", int, lambda text: text.isdecimal() and int(text) > 0)
count = _argument_type("a number from 0", int, str.isdecimal)
_seconds = _argument_type("a number of seconds", float, lambda text: 0 < float(text) < math.inf)
_step = _argument_type("a step's number or last", str, lambda text: text == "last" or text.isdecimal())
_folder = _argument_type("a folder", str, lambda text: os.path.isdir(os.path.expanduser(text)))  # noqa: PTH111, PTH112
