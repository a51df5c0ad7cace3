"""DICOM, in the order of reading: `tags`, `refusals`, `decoding` and `voi`, joined by `file`."""
