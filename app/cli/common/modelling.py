"""What the commands that train and score share: options and notes."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import click

from sinktrace.models.mentions import with_flags

bundle_option = click.option(
    "--bundle",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    required=True,
    help="The folder that `sinktrace train` wrote.",
)
device_option = click.option(
    "--device",
    type=click.Choice(["auto", "cpu", "cuda"], case_sensitive=False),
    default="auto",
    envvar="SINKTRACE_DEVICE",
    show_envvar=True,
    show_default=True,
    help="auto takes a GPU where there is one.",
)
span_option = click.option(
    "--allow-span-mismatch",
    is_flag=True,
    help="Score a batch under half or over twice the span that the model learned from.",
)
amount_option = click.option(
    "--allow-amount-mismatch",
    is_flag=True,
    help="Score a batch whose amounts are orders of magnitude off the model's, where either "
    "declares no asset.",
)
method_option = click.option(
    "--method",
    type=click.Choice(["auto", "paper"]),
    default="auto",
    show_default=True,
    help="auto picks the model that suits the data. paper is the paper's method.",
)
seed_option = click.option(
    "--seed", type=click.IntRange(0, 2**32 - 1), default=0, show_default=True
)
window_option = click.option(
    "--window",
    metavar="LENGTH",
    help="Learn from spans this long, as 90d: a ledger's look-back, or what one upload holds.",
)


def share_option(name: str, help_text: str, **settings: Any) -> Callable[..., Any]:
    def not_nan(_: click.Context, __: click.Parameter, value: float | None) -> float | None:
        if value != value:
            raise click.BadParameter("it must be a number")
        return value

    kind = click.FloatRange(0, 1, min_open=True)
    return click.option(name, type=kind, callback=not_nan, help=help_text, **settings)


def echo_notes(notes: Iterable[str]) -> None:
    for note in dict.fromkeys(notes):
        click.echo(f"Note: {with_flags(note)}")
