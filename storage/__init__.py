"""Keeping and finding: SQLite is the truth, and the FAISS file is derived from it."""
