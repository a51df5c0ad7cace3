"""BCDR: `patient_20/study_30/img_20_30_1_RCC.tif`, with a row for each image or each lesion."""

import re

from indexer.collection.published.quirks import Quirks

_NAME = re.compile(r"(?:^|/)img_(\d+)_\d+_\d+_[LR](?:CC|O)$")

QUIRKS = Quirks(
    headers=frozenset({"patientid", "imagefilename", "density"}),
    unlabelled=frozenset({"N"}),
    # Its views are numbers, which are not what `view` holds elsewhere.
    rewrite=lambda table, path: table.without("lwxpoints", "lwypoints").renamed({"imageview": "view number"}),
    patient_in=lambda path: name[1] if (name := _NAME.search(path)) else None,
)
