"""The commands that a new user runs first."""

import shlex
import sys
from pathlib import Path
from typing import Annotated, Literal

import typer

import cbir
from cbir.cli.answers import headline, say_result
from cbir.cli.terminal import progress_bars, say, say_table


def demo(
    mias: Annotated[Path | None, typer.Option(metavar="DIR", help="MIAS, as cbir fetch lays it out.")] = None,
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where the index and report go.")] = Path("cbir-demo"),
) -> None:
    """Build a small index, query it and write a report.

    It uses MIAS if --mias, CBIR_DATA or an earlier fetch provides it, and generated phantoms otherwise.

    \b
    Example:
      cbir demo
    """
    with progress_bars() as progress:
        shown = cbir.demo(out, mias=mias, progress=progress)
    if shown.mias:
        say(f"MIAS, from {shown.mias}: ROIs as the reference, and whole films of other patients as queries.")
    else:
        say("These images are generated phantoms, not real mammograms.", fg="yellow", bold=True)
        say("For real data, run: cbir fetch mias && cbir demo")
    say()
    say_result(shown.results[0])
    answers = [
        (Path(one.image).name, truth, headline(one)) for one, truth in zip(shown.results, shown.truths, strict=True)
    ]
    say_table([("held-back image", "truth", "answer"), *answers])
    say()
    say(f"Next: cbir query {shlex.quote(shown.results[0].image)} --index {shlex.quote(str(shown.index))}")
    say(f"Report: {shown.report}", bold=True)


def fetch(
    dataset: Annotated[Literal["mias"], typer.Argument(help="What to download.")],
    to: Annotated[Path | None, typer.Option(metavar="DIR", help="Where to; by default, your cache folder.")] = None,
    accept_licence: Annotated[bool, typer.Option("--accept-licence", help="Accept it without being asked.")] = False,
    all_films: Annotated[bool, typer.Option("--all-films", help="All 322 whole films (340 MB), not six.")] = False,
    url: Annotated[str | None, typer.Option(metavar="ADDRESS", help="A mirror; checksums still apply.")] = None,
) -> None:
    """Download the paper's MIAS images, for research use only.

    \b
    Example:
      cbir fetch mias --to mias --accept-licence
    """

    def agree(licence: str) -> bool:
        for line in licence.expandtabs().splitlines():
            say(line, err=True)
        return accept_licence or (sys.stdin.isatty() and typer.confirm("Do you accept this licence?", err=True))

    with progress_bars() as progress:
        folder = cbir.fetch_mias(to, accept_licence=agree, all_films=all_films, url=url, progress=progress)
    place = shlex.quote(str(to or folder))
    say(f"MIAS is in {folder}. Next: cbir demo, or")
    say(f"cbir build {place}/roi --labels {place}/Info.txt --index mias.cbir")
