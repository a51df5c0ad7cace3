"""Conditions as users write them, for the library, the command line and HTTP alike."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping

from indexer.collection.tables.columns import snake_case
from indexer.errors import OptionError
from storage.names import Name
from storage.records import Filter

Where = Mapping[str, str | Iterable[str]] | str | Iterable[str]
"""{"view": "MLO", "density": ["c", "d"]}, or conditions such as "view=MLO" and "severity!=benign"."""

_KEY = r"(?P<key>[^=!<>~]*[^=!<>~\s])\s*"
_CONDITION = re.compile(rf"{_KEY}(?P<negated>!?)==?\s*(?P<value>\S.*)", re.DOTALL)


def as_filter(where: Where | None, exclude_patients: str | Iterable[str] = (), search: str = "") -> Filter:
    equal, unequal = defaultdict[str, list[str]](list), defaultdict[str, list[str]](list)
    for key, negated, values in _conditions(where or ()):
        (unequal if negated else equal)[snake_case(key)] += values
    return Filter(dict(equal), several(exclude_patients), dict(unequal), search.strip())


def _conditions(where: Where) -> Iterator[tuple[str, bool, tuple[str, ...]]]:
    if isinstance(where, Mapping):
        for key, values in where.items():
            if not re.fullmatch(_KEY, key):
                raise OptionError(f'{key!r} is no key; for "not equal", give conditions such as ["view!=MLO"]')
            yield key, False, several(values)
        return
    for condition in several(where):
        if not (found := _CONDITION.fullmatch(condition.strip())):
            raise OptionError(f"{condition}: write a condition as KEY=VALUE or KEY!=VALUE, such as view=MLO")
        yield found["key"], bool(found["negated"]), (found["value"],)


def several(values: str | Iterable[str]) -> tuple[str, ...]:
    return tuple(map(str, values)) if isinstance(values, Iterable) and not isinstance(values, str) else (str(values),)


def in_words(only: Filter) -> dict[str, str]:
    """As a report states it. A patient is shown only if she was named by a code."""

    def shown(key: str, values: Iterable[str]) -> list[str]:
        return [one if key != "patient" or Name.readings(one)[-1].is_code else "(hidden)" for one in values]

    conditions = [f"{key}={' or '.join(shown(key, values))}" for key, values in only.where.items()]
    conditions += [f"{key}!={value}" for key, values in only.unless.items() for value in shown(key, values)]
    return {
        "only cases with": ", ".join(conditions),
        "without patient": ", ".join(shown("patient", only.exclude_patients)),
    }
