"""Find similar mammograms and their breast density class."""

__version__ = "0.1.0"
