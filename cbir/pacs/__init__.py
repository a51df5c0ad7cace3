"""Results as DICOM objects, for a folder or a PACS. It needs the `pacs` extra."""
