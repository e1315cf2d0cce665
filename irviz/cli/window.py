"""`irviz`, with no command."""

import argparse

from irviz.cli.shared import options
from irviz.cli.shared.output_files import check_output


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_input(parser, optional=True)
    options.add_step(parser, default=None)
    parser.add_argument("--theme", choices=("light", "dark"), help="by default, the system's")
    parser.add_argument("--fold-repeats", action="store_true", help="each run of repeated layers as one box")
    parser.add_argument(
        "--screenshot", metavar="OUT.png", help="save the window once it has settled, and exit"
    )
    parser.add_argument("--versus-opt", metavar="TOOL", help="also run this *-opt, and open the differences")
    options.add_sources(parser)
    options.add_recipe(parser)


def run(arguments: argparse.Namespace) -> int:
    options.check_recipe(arguments)
    if not arguments.inputs:
        options.refuse(
            arguments,
            ("--module", "--function", "--step", "--skip", "--fold-repeats", "--source", "--versus-opt"),
            "needs an input",
        )
    if arguments.inputs[1:]:
        options.refuse(arguments, ("--versus-opt",), "takes one input, which both compilers run")
    if arguments.screenshot is not None:
        check_output(arguments.screenshot, arguments.inputs)
    if any(each.endswith((".mlir", ".mlirbc")) for each in arguments.inputs):
        from irviz.engines.builder_process import start_with_compiler

        start_with_compiler()  # while Qt starts and the file is read
    from irviz.gui import app

    places = zip(arguments.inputs, arguments.input_lines, strict=True)
    return app.run(
        [path if line is None else f"{path}:{line}" for path, line in places],
        options.asked_recipe(arguments),
        module=arguments.module,
        function=arguments.function,
        step=arguments.step,
        sources=arguments.source,
        versus_opt=arguments.versus_opt or "",
        theme=arguments.theme,
        screenshot=arguments.screenshot,
        **({"fold_repeats": True, "kind": "context"} if arguments.fold_repeats else {}),
    )
