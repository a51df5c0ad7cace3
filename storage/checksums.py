"""Checksums of what is stored. SQLite checks its own structure, and notices no changed value."""

import json

import xxhash

from storage.records import Case


def of_bytes(content: bytes | None) -> int:
    return int.from_bytes(xxhash.xxh3_64_digest(content or b""), signed=True)


def of_case(case: Case) -> int:
    return of_bytes(json.dumps(vars(case), sort_keys=True, default=repr).encode())
