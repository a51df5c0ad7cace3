"""The steps from each released format to the next. A step is never changed once it has been released."""

from collections.abc import Callable

import sqlalchemy as sa

from storage.migrations import to_format_2

STEPS: dict[int, Callable[[sa.Connection], None]] = {2: to_format_2.migrate}
"""By the format that each one writes. `Database.migrate` runs each in a transaction of its own."""
