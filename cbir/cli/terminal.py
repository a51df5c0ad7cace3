"""Results go to stdout, messages and progress to stderr, and users' text stays text."""

import json
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import typer

from cbir.query.text import plain

REFUSED_SOME = 3


def say(text: str = "", *, err: bool = False, **style: Any) -> None:
    stream = sys.stderr if err else sys.stdout
    line = plain(text).encode(stream.encoding or "utf-8", "replace").decode(stream.encoding or "utf-8")
    typer.secho(line, file=stream, **style)


def complain(text: str) -> None:
    say(f"error: {text}", err=True, fg="red")


def say_refused(image: str, reason: str | None) -> None:
    say(f"refused {image}: {reason}", err=True, fg="yellow")


def say_json(value: object) -> None:
    typer.echo(json.dumps(value), file=sys.stdout)


def say_table(rows: Sequence[Sequence[object]], *, header: bool = True) -> None:
    """Aligned columns that never wrap or cut a value."""
    cells = [[plain(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for number, row in enumerate(cells):
        line = "  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True))
        say(f"  {line}".rstrip(), dim=(header and number == 0) or None)


@contextmanager
def reader_may_leave(allowed: bool) -> Iterator[None]:
    """If `allowed`, printing to a closed pipe, as to `head`, does not end a job that has files to write."""
    try:
        yield
        sys.stdout.flush()
    except BrokenPipeError:
        if not allowed:
            raise
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


@contextmanager
def progress_bars(*, streaming: bool = False) -> Iterator[Callable[[str, int, int], None]]:
    """Bars on a terminal, and nothing in a log. Results that stream to the same screen are their own progress."""
    if not sys.stderr.isatty() or (streaming and sys.stdout.isatty()):
        yield lambda stage, done, total: None
        return
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress, TaskID

    tasks: dict[str, TaskID] = {}
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    bars = Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)

    def report(stage: str, done: int, total: int) -> None:
        if done < total:
            if stage not in tasks:
                tasks[stage] = bars.add_task(stage, total=total)
                bars.start()
            bars.update(tasks[stage], completed=done)
        elif stage in tasks:  # a finished stage clears the screen for whatever is printed next
            bars.remove_task(tasks.pop(stage))
            bars.stop()

    try:
        yield report
    finally:
        if tasks:
            bars.stop()
