"""RSNA's screening set: `<patient_id>/<image_id>.dcm`, which exports join by an underscore or an at sign."""

import re

from indexer.collection.published.quirks import Quirks

_EXPORT = re.compile(r"(?:^|/)(\d+)@\d+$")

QUIRKS = Quirks(
    headers=frozenset({"patientid", "imageid"}),
    name_forms=("{patient}@{name}",),
    patient_in=lambda path: name[1] if (name := _EXPORT.search(path)) else None,
)
