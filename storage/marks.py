"""Marks: keyed hashes by which a case is recognised, and which say nothing when read."""

import hashlib
import json
from dataclasses import dataclass
from typing import Literal, NamedTuple

from storage.names import Name

Kind = Literal["content", "instance", "name", "file", "patient", "alias"]
"""Its pixels; its DICOM UIDs; a name and a path that its file had; and what a table and a header call its patient."""


class Mark(NamedTuple):
    kind: Kind
    value: int
    stamp: int = 0
    """For a file: a hash of its size and times."""

    @property
    def erased(self) -> int:
        """What is left of it when its case is erased."""
        return self.value ^ self.stamp


@dataclass(frozen=True)
class Key:
    """Each index has its own, so that no hash can be matched across indexes."""

    secret: str

    def mark(self, kind: Kind, text: str) -> Mark:
        return Mark(kind, self._hash(kind, text))

    def file(self, place: str, stamp: str) -> Mark:
        return Mark("file", self._hash("file", place), self._hash("stamp", stamp))

    def patient(self, name: Name, kind: Kind = "patient") -> Mark:
        """A name has the same value as a patient and as an alias."""
        return Mark(kind, self._hash("patient", (name.source or "").casefold(), name.canonical))

    def pseudonym(self, name: Name) -> Name:
        return Name(name.source, f"anon-{self._hash('pseudonym', name.canonical) % 16**12:012x}")

    def _hash(self, *parts: str) -> int:
        digest = hashlib.blake2b(json.dumps(parts).encode(), key=self.secret.encode(), digest_size=8).digest()
        return int.from_bytes(digest, signed=True)
