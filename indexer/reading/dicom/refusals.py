"""The DICOM objects that are not a standard 2D mammogram. Messages never quote the file."""

import re

from pydicom import Dataset, uid

from indexer.errors import ImageError
from indexer.reading.dicom.tags import items, number, text

MAGNIFIED = 1.3  # contact views state factors up to about 1.1, and magnification stands 1.5 to 2

_X_RAY = {"", "MG", "RG", "OT", "CR", "DX", "DR", "SC"}
_OTHER_KINDS = {  # modality: what to call it, and how the name of its SOP class says it
    "CT": ("a CT image", r"\bCT\b"),
    "MR": ("an MR image", r"\bMR\b"),
    "US": ("an ultrasound image", "Ultrasound"),
    "PT": ("a PET image", r"Positron|\bPET\b"),
    "SR": ("a report", r"\bSR\b"),
    "DOC": ("a report", "Encapsulated"),
    "PR": ("a presentation state", "Presentation State"),
}
# SNOMED codes, old and new, of PS3.16 CID 4014 (views) and CID 4015 (view modifiers).
_SPECIMEN = r"SPECIMEN|G-8310|127457009"
_SPOT = r"\bSPOT\b|R-102D7|399055006"
_MAGNIFICATION = r"MAGNIFI|R-102D6|399163009"
_DISPLACED = r"DISPLACED|R-102D5|399209000|\b(?:CC|MLO|ML|LM)?ID\b"


def check_kind(tags: Dataset) -> None:
    if reason := _other_object(tags) or _special_view(tags):
        raise ImageError(reason)


def _other_object(tags: Dataset) -> str | None:
    modality = text(tags, "Modality").upper()
    sop_class = uid.UID(text(tags, "SOPClassUID")).name
    for code, (name, pattern) in _OTHER_KINDS.items():
        if modality == code or re.search(pattern, sop_class):
            return f"{name}, not a mammogram; leave it out"
    if modality not in _X_RAY:
        return "an object of another modality, not a mammogram; leave it out"
    image_type = text(tags, "ImageType").upper()
    if (number(tags, "NumberOfFrames") or 1) > 1:
        return "multi-frame tomosynthesis; use the exam's 2D view"
    if "TOMO" in image_type and not re.search("GENERATED_2D|INSIGHT_2D", image_type):
        return "a tomosynthesis slice or projection; use the exam's 2D view"
    if "PROCESSING" in (text(tags, "PresentationIntentType") + sop_class).upper():
        return "a raw FOR PROCESSING image; use its FOR PRESENTATION twin"
    return None


def _special_view(tags: Dataset) -> str | None:
    codes = items(tags, "ViewCodeSequence")
    codes += [modifier for code in (tags, *codes) for modifier in items(code, "ViewModifierCodeSequence")]
    words = [text(code, keyword) for code in codes for keyword in ("CodeValue", "CodeMeaning")]
    view = " ".join([text(tags, "ViewPosition"), *words]).upper()
    remedy = "use a standard CC or MLO view"
    if re.search(_SPECIMEN, f"{view} {text(tags, 'BodyPartExamined').upper()}"):
        return f"a specimen radiograph; {remedy}"
    if re.search(_SPOT, f"{view} {text(tags, 'PaddleDescription').upper()}"):
        return f"a spot compression view; {remedy}"
    factor = number(tags, "EstimatedRadiographicMagnificationFactor") or 1
    if re.search(_MAGNIFICATION, view) or factor > MAGNIFIED:
        return f"a magnified view; {remedy}"
    if text(tags, "BreastImplantPresent").upper() == "YES" and not re.search(_DISPLACED, view):
        return "an implant is present and not displaced; use the implant-displaced view"
    return None
