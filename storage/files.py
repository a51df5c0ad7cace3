"""The names of the files in an index folder."""

DATABASE_FILE, LOCK_FILE, SNAPSHOT_FILES = "index.sqlite", "write.lock", "vectors-*"
