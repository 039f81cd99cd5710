"""`preflight check`."""

from __future__ import annotations

import argparse

from preflight.cli.options import add_input_options, add_inputs, options_from
from preflight.cli.output import add_report_options, emit


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_inputs(parser)
    add_report_options(parser)
    add_input_options(parser)
    parser.add_argument(
        "--resolve",
        action="store_true",
        help="ask the cloud for what the input leaves open (uses the network)",
    )


def run(args: argparse.Namespace) -> int:
    from preflight.api.checking import check

    return emit(check(args.inputs, options_from(args)), args)
