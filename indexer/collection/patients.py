"""The one way from whatever names a woman to the patient that is stored."""

import re
from typing import Literal

from storage.marks import Key
from storage.names import Name
from storage.reader import Reader

Policy = Literal["judge", "hash", "keep"]
"""Hash whatever is no study code; hash all, as for a column headed MRN; or hash none, as the user asks."""


class Patients:
    def __init__(self, key: Key, policy: Policy) -> None:
        self._key, self._policy = key, policy
        self._met: dict[tuple[str | None, str], str] = {}

    def stored(self, name: Name, reader: Reader | None = None) -> str:
        """The patient whom the index already knows by this name, else the name itself or a pseudonym."""
        spelling = name.source, name.canonical
        if spelling not in self._met:
            # Headers' Patient IDs are matched only for long names: a short code such as 17 may be two women's.
            known = reader.patients_called([name], aliases=not name.is_code) if reader else []
            self._met[spelling] = known[0] if known else str(self._key.pseudonym(name) if self._hides(name) else name)
        return self._met[spelling]

    def hidden_in(self, path: str, name: Name) -> str:
        """A file's path with a pseudonym wherever it spells out a name that is not stored."""
        if not self._hides(name):
            return path
        words = "|".join(map(re.escape, re.findall(r"[^\W_]+", name.text.lstrip("0")) or [name.text]))
        spelled = re.compile(rf"(?<![^\W_])0*({words})([^\w/]*_*({words}))*(?![^\W_])", re.IGNORECASE)
        pseudonym = self._key.pseudonym(name).text
        whole = Name(None, name.text).canonical
        return spelled.sub(lambda found: pseudonym if _spells(found[0], whole) else found[0], path)

    def _hides(self, name: Name) -> bool:
        return self._policy == "hash" or (self._policy == "judge" and not name.is_code)


def _spells(part: str, canonical: str) -> bool:
    """Whether part of a path gives her away: any word of a name does, but only the whole of a number."""
    return not re.search(r"\d", canonical) or re.sub(r"[\W_]", "", part).casefold().lstrip("0") == canonical
