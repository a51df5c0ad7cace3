"""The order in which people are shown a case's metadata."""

FIRST_KEYS = ("findings", "pathology", "view", "laterality")  # what a reader asks first


def reading_order(key: str) -> int:
    return FIRST_KEYS.index(key) if key in FIRST_KEYS else len(FIRST_KEYS)
