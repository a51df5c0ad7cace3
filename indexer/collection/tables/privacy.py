"""Whether a column may be stored. It is private unless its values show it to be harmless."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence

from storage.names import Name

CATEGORIES = 25  # the commonest values of a column that are counted
COVERED = 0.9  # share of the patients that those cover if it is a category; first names cover fewer
CROWD = 5  # a value that this many patients share identifies none of them
FEW = 12  # with fewer patients the values cannot show a category, so the column's header decides
ROWS_OF_A_PATIENT = 8  # two exams; assumed where the table names no patients

_NUMBER = r"[-+<>]?(\d{1,4}|\d*[.,]\d+)(e[-+]?\d+)?"
_HARMLESS = re.compile(
    rf"{_NUMBER} ?(%|[a-z]{{1,2}}|years?)?|\d{{1,3}} ?[-–] ?\d{{1,3}}%?|[0-2](\.\d+){{4,}}|2\.25\.\d+|[a-z?-]"
    r"|yes|no|true|false|none|n/?a|unknown|left|right|[lr]?-?(cc|mlo|ml|lm)|normal|benign|malignant|train|test",
    re.IGNORECASE,
)
_DATE_OR_LONG_NUMBER = re.compile(r"\d([ ./-]?\d){4}|\d{1,2}[ ./-](\d{1,2}|[^\W\d]{3,})[ ./-]\d{2}|@")
_ORDINARY = re.compile(
    r"(^|_)(site|centre|center|institution|scanner|device|machine|manufacturer|vendor|model|view|laterality|findings?"
    r"|abnormality|severity|pathology|diagnosis|assessment|bi_?rads|density|mass|calc|type|class|sex|ethnicity|race"
    r"|split|fold|cohort)(_|$)"
)
# Even where a few names happen to repeat, these headers settle it.
_PERSONAL = re.compile(
    r"birth|address|street|post_?code|postal|phone|e_?mail|accession|insurance|social_?security|passport|initials"
    r"|record_?(n[our]|id)|medical_?record|(hospital|chart|national)_?(n[our]|id)|name|geburt|naissance|nacimiento"
    r"|(^|_)(dob|d_o_b|born|mrn|ssn|nhs|tel|mobile|fax|zip|zipcode|city|contact|acc|nom|prénom|nombre|apellidos?"
    r"|nome|cognome|\w*naam|\w*namn)(_|$)|^(first|last|given|family)$"
)
_NAME_OF_A_THING = re.compile(
    r"(file|image|folder|path|dataset|model|device|scanner|site|view|class|label|split|series)_?name"
)


def is_personal(key: str) -> bool:
    """Whether a header, in lower snake case, says that its column identifies a person."""
    return bool(_PERSONAL.search(_NAME_OF_A_THING.sub("", key)))


def is_harmless(key: str, cells: Sequence[tuple[str | None, str]], known: Collection[str]) -> bool:
    """`cells` has the patient and the value of each row that is not blank. `known` are values of a stored category."""
    if is_personal(key):
        return False
    holders = _holders(cells)
    doubtful = [value for value in holders if value.casefold() not in known and not _is_plainly_harmless(key, value)]
    if not doubtful:
        return True
    ordinary, patients = bool(_ORDINARY.search(key)), sum(holders.values())
    if any(holders[value] < CROWD and _is_telling(value, words=6 if ordinary else 1) for value in doubtful):
        return False
    covered = sum(count for _, count in holders.most_common(CATEGORIES))
    return (patients >= 2 * len(holders) and covered >= COVERED * patients) or (ordinary and patients < FEW)


def _holders(cells: Sequence[tuple[str | None, str]]) -> Counter[str]:
    """How many patients have each value."""
    named, unnamed = defaultdict(set), Counter[str]()
    for patient, value in cells:
        if patient:
            named[value].add(patient)
        else:
            unnamed[value] += 1
    guessed = {value: -(-rows // ROWS_OF_A_PATIENT) for value, rows in unnamed.items()}
    return Counter({value: len(patients) for value, patients in named.items()}) + Counter(guessed)


def _is_plainly_harmless(key: str, value: str) -> bool:
    return bool(_HARMLESS.fullmatch(value)) or (key == "study" and Name(None, value).is_code)


def _is_telling(value: str, words: int) -> bool:
    """A date, a long number, an e-mail address, or more words than a category has."""
    return bool(_DATE_OR_LONG_NUMBER.search(value)) or len(value.split()) > words
