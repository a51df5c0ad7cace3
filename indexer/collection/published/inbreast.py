"""INbreast: the row `20586908` is `20586908_<patient>_MG_R_CC_ANON.dcm`, and the table's patients are `removed`."""

import re

from indexer.collection.published.quirks import Quirks

_NAME = re.compile(r"(?:^|/)(?P<number>\d+)_(?P<patient>[0-9a-z]+)_MG_[LR]_[^/]*$", re.IGNORECASE)

QUIRKS = Quirks(
    headers=frozenset({"filename", "acr", "birads"}),
    rewrite=lambda table, path: table.blanking("patientage", {"removed"}),
    patient_in=lambda path: name["patient"] if (name := _NAME.search(path)) else None,
    file_aliases=lambda parts: [name["number"]] if (name := _NAME.search(parts[-1])) else [],
)
