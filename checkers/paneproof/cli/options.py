"""The global options, which go before or after the subcommand. The later one wins."""

import os
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

import click

if TYPE_CHECKING:
    from paneproof.dispatch.context import Context

F = TypeVar("F", bound=Callable[..., Any])
_STATE = "The state of dispatches and probes."


def _remember(ctx: click.Context, parameter: click.Parameter, value: object) -> None:
    if value:
        ctx.meta[f"paneproof.{parameter.name}"] = value


def _shared(*names: str, **settings: Any) -> Callable[[F], F]:
    return click.option(*names, expose_value=False, callback=_remember, **settings)


def state_option(command: F) -> F:
    return _shared("--state", metavar="FILE", help=_STATE)(command)


def shared_options(command: F) -> F:
    return _global_options(command, for_dispatches=True)


def everyday_options(command: F) -> F:
    """The global options, with those that only dispatches need left out of the help."""
    return _global_options(command, for_dispatches=False)


def _global_options(command: F, for_dispatches: bool) -> F:
    formats, rare = click.Choice(["text", "json"]), partial(_shared, hidden=not for_dispatches)
    for option in (
        _shared("--format", type=formats, help="[default: text on a terminal, else json]"),
        rare("--now", metavar="TIME", help="The time to record, with its offset."),
        _shared("--trace", is_flag=True, help="Log each call to a server on stderr."),
        _shared("--tmux-socket", metavar="PATH", help="The tmux server, as for `tmux -S`."),
        rare("--herdr-bin", metavar="PATH", help="Ask this herdr program for the socket."),
        rare("--config", metavar="FILE", help="The config of worker kinds."),
        rare("--state", metavar="FILE", help=_STATE),
    ):
        command = option(command)
    return command


prompt_ending_option = click.option(
    "--prompt-ending",
    "endings",
    metavar="TEXT",
    multiple=True,
    help="The sentence that your dispatcher puts after the launch metadata. Repeatable.",
)


dry_run_option = click.option(
    "--dry-run", is_flag=True, help="Run every check, but change nothing."
)


def seconds(name: str, default: float, help: str) -> Callable[[F], F]:
    def check(ctx: click.Context, parameter: click.Parameter, value: float) -> float:
        if not 0 <= value <= 3600:  # click's own range lets NaN through.
            raise click.BadParameter("give 0 to 3600 seconds")
        return value

    settings: dict[str, Any] = {"default": default, "show_default": True, "help": help}
    return click.option(name, metavar="SECONDS", type=float, callback=check, **settings)


def given(name: str) -> Any:
    return click.get_current_context().meta.get(f"paneproof.{name}")


def context() -> "Context":
    from paneproof.core.text import inert
    from paneproof.dispatch.context import Context

    def trace(line: str) -> None:
        click.echo(inert(line), err=True)

    tracing = given("trace") or os.environ.get("FOREMAN_TRACE", "").strip() not in ("", "0")
    context = Context(
        state=given("state"),
        config=given("config"),
        herdr_bin=given("herdr_bin"),
        tmux_socket=given("tmux_socket"),
        now=given("now"),
        trace=trace if tracing else None,
    )
    return Context.for_one_job(context)
