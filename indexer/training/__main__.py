"""Train the network on the mammograms in CBIR_DATA, and write its weights and calibration."""

import argparse
import logging
import os
from pathlib import Path

from indexer.errors import MissingExtraError
from indexer.network.inference import WEIGHTS
from indexer.training.data import training_samples


def main() -> None:
    parser = argparse.ArgumentParser("python -m indexer.training", description=__doc__)
    parser.add_argument("--out", type=Path, default=WEIGHTS.parent, help="by default, the package's own folder")
    parser.add_argument("--films-only", action="store_true", help="leave out CDD-CESM, to test on it as unseen")
    parser.add_argument("--effort", type=float, default=1, help="scales the number of steps; 0.02 is a trial run")
    options, data = parser.parse_args(), Path(os.environ.get("CBIR_DATA", ""))
    if missing := [name for name in ("ddsm", "ddsm-tissue", "cdd-cesm") if not (data / name).is_dir()]:
        parser.error(f"set CBIR_DATA to a folder that holds {', '.join(missing)}; data/README.md has the layout")
    try:
        from indexer.training.loop import log
        from indexer.training.recipe import make_network
    except ImportError:
        parser.error(str(MissingExtraError("train")))
    log.addHandler(logging.StreamHandler())
    log.setLevel(logging.INFO)
    samples = training_samples(data)
    if options.films_only:
        samples = [sample for sample in samples if sample.group not in ("cdd-cesm", "subtraction")]
    make_network(samples, options.out, options.effort)


if __name__ == "__main__":
    main()
