"""The density scales. Each lists its classes from the least dense to the most."""

Scale = tuple[str, ...]

MIAS: Scale = ("F", "G", "D")
BIRADS: Scale = ("a", "b", "c", "d")
BINARY: Scale = ("non-dense", "dense")

CLASS_NAMES = {
    "F": "fatty",
    "G": "fatty-glandular",
    "D": "dense-glandular",
    "a": "almost entirely fatty",
    "b": "scattered fibroglandular",
    "c": "heterogeneously dense",
    "d": "extremely dense",
    "non-dense": "not dense",
    "dense": "dense",
}


def to_binary(density: str) -> str:
    """Fold a class of any scale into dense or not."""
    return "dense" if density in {"D", "c", "d", "dense"} else "non-dense"
