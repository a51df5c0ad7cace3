"""Which files are cases, whose they are, and with what labels and masks."""
