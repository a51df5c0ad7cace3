"""DICOM, in the order of reading: `tags`, `refusals`, `decoding` and `tones`, joined by `file`."""
