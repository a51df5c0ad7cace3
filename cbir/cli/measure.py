"""The commands that need no index."""

import sys
from pathlib import Path
from typing import Annotated

import typer

import cbir
from cbir.cli import options as o
from cbir.cli.answers import density_words
from cbir.cli.terminal import REFUSED_SOME, progress_bars, say, say_json, say_refused
from cbir.query.text import write_csv
from indexer.density import BIRADS


def measure(
    files: o.Files,
    pixel_size: o.PixelSize = None,
    masks: o.Masks = None,
    jobs: o.Jobs = None,
    scheduler: o.Scheduler = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print a line of JSON for each image.")] = False,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print a row of CSV for each image.")] = False,
) -> None:
    """Give each mammogram's BI-RADS grade and percent density. It needs no index and no labels.

    \b
    Example:
      cbir measure mammograms --csv > density.csv
    """
    o.check_one_format(as_json, as_csv)
    refused = False
    with progress_bars(streaming=True) as progress:
        found = cbir.measure(
            files, pixel_size=pixel_size, masks=masks, jobs=jobs, scheduler=scheduler, progress=progress
        )
        for number, one in enumerate(found):
            if as_json:
                say_json(one.to_dict())
            elif as_csv:
                cells = _cells(one)
                write_csv(sys.stdout, [list(cells.values())] if number else [list(cells), list(cells.values())])
            elif one.density and one.probabilities:
                doubt = "; uncertain" * bool(one.uncertain)
                words = density_words(one.density, one.probabilities)
                say(f"{one.image}: {one.view}, {words}{doubt}; {one.percent_density:.0f}% dense by area")
            if one.status == "refused":
                refused = True
                say_refused(one.image, one.reason)
    if refused:
        raise typer.Exit(REFUSED_SOME)


def segment(
    files: o.Files,
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where STEM.mask.png and STEM.overlay.png go.")],
    pixel_size: o.PixelSize = None,
    jobs: o.Jobs = None,
    as_json: o.Json = False,
) -> None:
    """Find the breast, its muscle, its dense tissue and the ROI.

    A mask has the input's size: 0 background, 128 fat, 192 dense tissue, 255 muscle.

    \b
    Example:
      cbir segment films --out anatomy
    """
    refused = False
    with progress_bars(streaming=True) as progress:
        for one in cbir.segment_files(files, out, pixel_size=pixel_size, jobs=jobs, progress=progress):
            if as_json:
                say_json(one.to_dict())
            elif one.status == "ok":
                say(f"{one.image}: {one.percent_density:.0f}% dense by area; {one.overlay}")
            if one.status == "refused":
                refused = True
                say_refused(one.image, one.reason)
    if refused:
        raise typer.Exit(REFUSED_SOME)


def _cells(measurement: "cbir.Measurement") -> dict[str, object]:
    """The fields of --json, with a column for each probability."""
    cells: dict[str, object] = {}
    for name, value in vars(measurement).items():
        if name == "probabilities":
            cells |= {f"probability_{grade}": value and value[grade] for grade in BIRADS}
        else:
            cells[name] = value
    return cells
