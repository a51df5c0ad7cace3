"""Download the MIAS images that the paper used. Nothing else in the package opens a connection unasked."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from importlib.resources import files
from pathlib import Path

import platformdirs

from cbir.errors import FetchError
from cbir.query.inputs import PathLike
from indexer.workers.progress import Progress, no_progress

MIAS_URL = "https://raw.githubusercontent.com/welber/cad_mammography/73f7b564239e4bbf5bd8cc3ff2a02a03512d426c"
SAMPLE_FILMS = ("mdb003", "mdb009", "mdb015", "mdb028", "mdb056", "mdb106")  # two of each class
DOWNLOADS_AT_ONCE = 4
LICENCE = "Licence.txt"


def fetch_mias(
    to: PathLike | None = None,
    *,
    accept_licence: bool | Callable[[str], bool] = False,
    all_films: bool = False,
    url: str | None = None,
    progress: Progress = no_progress,
) -> Path:
    """Download `roi/`, `Info.txt` and six whole films (or all 322) in `cleaned/`, and return their folder.

    The licence allows research use only. `accept_licence` may be a function that is shown its text.
    Files that are already there with the right checksum are kept.
    """
    folder = _cache() / "mias" if to is None else Path(to).absolute()
    wanted = _manifest(all_films)

    def download(name: str) -> None:
        _download(f"{(url or MIAS_URL).rstrip('/')}/{wanted[name][0]}", wanted[name][1], folder / name)

    if callable(accept_licence):
        download(LICENCE)
        accept_licence = accept_licence((folder / LICENCE).read_text("latin-1"))
    if not accept_licence:
        raise FetchError("MIAS is for research use only; accept its licence (--accept-licence) to download it")
    pool = ThreadPoolExecutor(DOWNLOADS_AT_ONCE)
    try:
        for done, _ in enumerate(pool.map(download, wanted), 1):
            progress("Downloading", done, len(wanted))
    finally:
        pool.shutdown(cancel_futures=True)
    with suppress(OSError):  # the note only helps the demo to find the folder
        _cache().mkdir(parents=True, exist_ok=True)
        (_cache() / "last-fetch").write_text(str(folder), "utf-8")
    return folder


def last_fetch() -> Path | None:
    note = _cache() / "last-fetch"
    return Path(note.read_text("utf-8")) if note.is_file() else None


def _cache() -> Path:
    return platformdirs.user_cache_path("mammo-cbir")


def _manifest(all_films: bool) -> dict[str, tuple[str, str]]:
    """Each local name's remote path and SHA-256."""
    wanted = {}
    for line in files("cbir.samples").joinpath("mias.sha256").read_text().splitlines():
        checksum, remote = line.split()
        group, name = remote.split("/")
        if group == "MIAS_300_300":
            wanted[f"roi/{name}" if name.endswith(".pgm") else name] = remote, checksum
        elif name.endswith(".pgm") and (all_films or name.startswith(SAMPLE_FILMS)):
            wanted[f"cleaned/{name}"] = remote, checksum
    return wanted


def _download(url: str, checksum: str, path: Path) -> None:
    import pooch

    pooch.get_logger().setLevel("ERROR")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise FetchError(f"{path.parent}: cannot write ({error.strerror}); choose another folder") from None
    try:
        pooch.retrieve(url, f"sha256:{checksum}", path.name, path.parent)
    except OSError as error:
        raise FetchError(
            f"{url}: the download failed ({type(error).__name__}); check the connection and run it again to resume"
        ) from error
    except ValueError as error:
        raise FetchError(f"{url}: does not give the published file (wrong checksum or address); check --url") from error
