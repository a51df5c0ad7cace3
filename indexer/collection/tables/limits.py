"""How large a label table may be."""

from indexer.errors import TableError

MAX_BYTES = 64_000_000  # of a file, and of a workbook's sheets unpacked: about 400,000 rows like RSNA's
MAX_CELLS = 20_000_000  # rows times columns, the empty ones too


def check_size(size: int = 0, cells: int = 0) -> None:
    if size > MAX_BYTES or cells > MAX_CELLS:
        limit = f"{MAX_BYTES // 10**6} MB and {MAX_CELLS // 10**6} million cells"
        raise TableError(f"the table is past the limit of {limit}; delete the rows and columns not needed")
