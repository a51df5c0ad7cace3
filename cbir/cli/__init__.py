"""The `cbir` command. Each command is a thin wrapper over the library, which loads only when one runs."""

import gc
import os
import sys
from typing import Annotated

import typer

import cbir
from cbir.cli import evaluate, inspect, jobs, measure, query, serve, start
from cbir.cli.terminal import complain
from indexer.errors import OptionError, is_out_of_memory
from storage.errors import CbirError

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)

for command in (
    start.demo,
    start.fetch,
    measure.measure,
    jobs.build,
    query.query,
    measure.segment,
    evaluate.evaluate,
    serve.serve,
    jobs.add,
    jobs.remove,
    jobs.label,
    jobs.rebuild,
    inspect.info,
    inspect.verify,
    inspect.audit,
    inspect.export,
):
    app.command()(command)


def _print_version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"cbir {cbir.__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Find similar mammograms and their breast density. Research software, not a medical device.

    Exit status: 0; 1 when the job failed; 2 for a wrong call; 3 when it finished but refused some input.

    \b
    Example:
      cbir demo
    """


def main() -> None:
    # The arrays here are small, and idle threads spin on the cores that the workers need.
    for library in ("OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"):
        os.environ.setdefault(library, "1")
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "1")  # typer would search every installed package for them
    gc.set_threshold(100_000)  # imports make many objects and no garbage
    try:
        app(prog_name="cbir")
    except CbirError as error:
        complain(str(error))
        sys.exit(2 if isinstance(error, OptionError) else 1)
    except OSError as error:
        complain(f"{error.filename or 'output'}: {error.strerror}; check the path, its permissions and the free space")
        sys.exit(1)
    except Exception as error:
        if not is_out_of_memory(error):
            raise
        complain("out of memory; free some or lower --jobs, and run it again")
        sys.exit(1)
    finally:
        gc.freeze()  # spares the interpreter a last collection of every imported object
