"""The arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from indexer.errors import OptionError

Images = Annotated[Path, Argument(metavar="IMAGES", help="A folder or zip of mammograms, with its subfolders.")]
Files = Annotated[list[Path], Argument(metavar="FILE_OR_FOLDER...", help="Mammograms, or folders or zips of them.")]
IndexPath = Annotated[Path, Option("--index", metavar="DIR", help="The index folder.")]
Labels = Annotated[Path | None, Option(metavar="TABLE", help="A table with the columns file, patient and density.")]
FileColumn = Annotated[str | None, Option(metavar="NAME", help="The table's column of file names.")]
PatientColumn = Annotated[str | None, Option(metavar="NAME", help="The table's column of patients.")]
DensityColumn = Annotated[str | None, Option(metavar="NAME", help="The table's column of densities.")]
KeepColumn = Annotated[
    list[str] | None, Option(metavar="NAME", help="Store this column, though it may identify a person; repeatable.")
]
Source = Annotated[str | None, Option(metavar="NAME", help="A prefix for ids and patients, to keep sites apart.")]

Method = Annotated[Literal["texture", "pixels"], Option(help="What NMF factorizes; pixels is the paper's method.")]
Factors = Annotated[int | None, Option(metavar="N", help="NMF factors: 48 for texture, 10 a class for pixels.")]
Binary = Annotated[bool, Option("--binary", help="Two classes: dense (c and d, or D) and non-dense.")]
CutRoi = Annotated[bool, Option("--cut-roi", help="Describe the ROI of each film, not the whole breast.")]

Kind = Annotated[Literal["auto", "roi", "film"], Option(help="What the inputs are; auto looks for a breast outline.")]
PixelSize = Annotated[float | None, Option(metavar="MM", help="Millimetres to a pixel, where a file does not say.")]
Masks = Annotated[Path | None, Option(metavar="DIR", help="Your own masks, named ID.mask.png or ID.png.")]

Jobs = Annotated[int | None, Option(metavar="N", help="Processes that decode images; by default, one a core.")]
Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help="Decode on this Dask cluster instead.")]
Wait = Annotated[float, Option(metavar="SECONDS", min=0, help="How long to wait for another job on the index.")]
WAIT_SECONDS = 10.0

Json = Annotated[bool, Option("--json", help="Print JSON.")]
Html = Annotated[Path | None, Option(metavar="FILE", help="Also write a self-contained report.")]


def check_one_format(as_json: bool, as_csv: bool) -> None:
    if as_json and as_csv:
        raise OptionError("--json and --csv exclude each other; choose one")
