"""Screening exams as DICOM files."""

from indexer.drawing.phantom import phantom
from tests.dicom_files import write_dicom

NAME, BORN = "Müller^Zoë", "19610203"


def write_view(folder, pixels, number, patient, day, side, view, syntax="uncompressed", **tags):
    """`number` is the study's."""
    study = f"2.25.{1000 + number}"
    series = f"{study}.{1 + 'LR'.index(side)}{1 + ['CC', 'MLO'].index(view)}"
    header = {"StudyInstanceUID": study, "SeriesInstanceUID": series, "SOPInstanceUID": f"{series}.1"}
    header |= {"PatientID": patient, "StudyDate": day, "ImageLaterality": side, "ViewPosition": view}
    header |= {"SpecificCharacterSet": "ISO_IR 100", "PatientName": NAME, "PatientBirthDate": BORN, "PatientSex": "F"}
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f"{number}-{side}{view}.dcm"
    return write_dicom(path, pixels, syntax, **header | {"ImagerPixelSpacing": [0.4, 0.4]} | tags)


def write_exam(folder, number, patient, day, shares, views=("MLO",), **tags):
    """`shares` are the dense shares of her left and right breast."""
    return [
        write_view(folder, pixels, number, patient, day, side, view, **tags)
        for side, share in zip("LR", shares, strict=False)
        for view in views
        for pixels in [phantom(share, 300 + number, view=view, laterality=side).pixels[::2, ::2]]
    ]
