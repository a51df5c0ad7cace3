"""VinDr-Mammo: `images/<study_id>/<image_id>.dicom`. It names no patients, and the study stands for one."""

from indexer.collection.published.quirks import Quirks

QUIRKS = Quirks(
    headers=frozenset({"studyid", "imageid", "breastdensity"}),
    rewrite=lambda table, path: table.without("seriesid"),
)
