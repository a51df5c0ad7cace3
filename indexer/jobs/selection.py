"""The cases that a user names, by id or by patient."""

from collections.abc import Sequence

from indexer.errors import CollectionError
from storage.names import Name
from storage.reader import Reader
from storage.store import Store

LISTED = 5  # names in a message


def select(
    store: Store, reader: Reader, ids: Sequence[str], patients: Sequence[str]
) -> tuple[dict[int, str], dict[str, list[int]]]:
    """The id of each row that was named, and the rows of each patient. One who was erased has none."""
    by_id, called = reader.rows_of("id", ids), {name: _called(store, reader, name) for name in patients}
    unknown = [f"case {name}" for name in sorted(set(ids) - set(by_id.values()))]
    if unknown := unknown + [f"patient {name}" for name, stored in called.items() if stored is None]:
        raise CollectionError(
            f"{store.folder}: has no {', '.join(unknown[:LISTED])}, so nothing was changed; "
            "cbir export lists the ids and patients, which begin with their source if they have one"
        )
    return by_id, {name: list(reader.rows_of("patient", stored or ())) for name, stored in called.items()}


def _called(store: Store, reader: Reader, typed: str) -> list[str] | None:
    """The stored patients that a name means: none if she was erased, and None if it is unknown."""
    names = Name.readings(typed)
    if own := reader.patients_called(names, aliases=False):
        return own
    if reader.erased(reader.key.patient(one) for name in names for one in name.spellings):
        return []
    if len(aliased := reader.patients_called(names)) > 1:
        raise CollectionError(
            f"{store.folder}: the headers of {len(aliased)} patients say {typed}, so nothing was changed; "
            f"name them as the index does: {', '.join(aliased[:LISTED])}"
        )
    return aliased or None
