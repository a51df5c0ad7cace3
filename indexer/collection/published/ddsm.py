"""DDSM and Mini-DDSM: `Benign/0029/C_0029_1.LEFT_CC.jpg`, beside its `_Mask` files; its table has no patients."""

import re

from indexer.collection.published.quirks import Quirks

_NAME = re.compile(r"(?:^|/)([A-D]_\d{4})_\d\.(?:LEFT|RIGHT)_(?:CC|MLO)(_MASK\d*)?[^/]*$", re.IGNORECASE)

QUIRKS = Quirks(
    headers=frozenset({"fullpath", "filename", "density"}),
    unlabelled=frozenset({"0"}),
    rewrite=lambda table, path: table.without("fullpath", "tumourcontour"),
    patient_in=lambda path: name[1].upper() if (name := _NAME.search(path)) else None,
    is_spare=lambda path: bool((name := _NAME.search(path)) and name[2]),
)
