"""The ``bayes-psrl`` command."""

import os
import traceback
from typing import Any

import click

from .._version import __version__
from .report import report
from .reproduce import reproduce
from .run import run
from .specs import USERS_FILES


class _Commands(click.Group):
    """Commands whose errors are one line, and which Ctrl-C ends at once."""

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt:
            click.echo("\nInterrupted.", err=True)
            os._exit(130)  # a normal exit would wait for threads that are inside a sampler
        except (click.exceptions.Exit, BrokenPipeError):
            raise
        except click.UsageError as error:
            raise _failure(error.format_message(), 2) from None
        except Exception as error:
            if ctx.params["show_traceback"]:
                raise
            raise _failure(_explained(error), 1) from None

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        try:
            return super().parse_args(ctx, args)
        except click.NoSuchOption as error:
            raise _failure(error.format_message(), 2) from None


def _failure(message: str, code: int) -> click.ClickException:
    failure = click.ClickException(" ".join(message.split()))
    vars(failure)["exit_code"] = code
    return failure


def _explained(error: Exception) -> str:
    """The message, with the kind and the place of an error in the user's own code."""
    frames = [f for f in traceback.extract_tb(error.__traceback__) if f.filename in USERS_FILES]
    if frames:
        return f"{frames[-1].filename}, line {frames[-1].lineno}: {type(error).__name__}: {error}"
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    plain = isinstance(error, ValueError | TypeError | OSError)
    return str(error) if plain else f"{type(error).__name__}: {error}"


@click.group(cls=_Commands, commands=[reproduce, run, report])
@click.version_option(__version__, prog_name="bayes-psrl")
@click.option("--traceback", "show_traceback", is_flag=True, help="Show errors in full.")
def main(show_traceback: bool) -> None:
    """Concurrent posterior-sampling reinforcement learning in tabular MDPs."""
