"""The tables of format 2. docs/index-format.md explains them."""

import sqlalchemy as sa

FORMAT = 2
APPLICATION_ID = int.from_bytes(b"CBIR")

SCHEMA = sa.MetaData()


def _row() -> sa.Column[int]:
    return sa.Column("row", sa.Integer, primary_key=True)


state = sa.Table(
    "state",
    SCHEMA,
    sa.Column("generation", sa.Integer, nullable=False, default=0),
    sa.Column("cases", sa.Integer, nullable=False, default=0),
    sa.Column("settings", sa.Text, nullable=False),
    sa.Column("fit", sa.Text, nullable=False, default=""),
    sa.Column("snapshot", sa.Text, nullable=False, default=""),
    sa.Column("snapshot_row", sa.Integer, nullable=False, default=0),
    sa.Column("snapshot_generation", sa.Integer, nullable=False, default=0),
    sa.Column("key", sa.Text, nullable=False),
    sa.Column("migrated", sa.Boolean, nullable=False, default=False),
    sa.Column("untidy", sa.Boolean, nullable=False, default=False),
    sa.Column("draft", sa.Text, nullable=False, default=""),
)

model = sa.Table("model", SCHEMA, sa.Column("arrays", sa.LargeBinary, nullable=False))

cases = sa.Table(
    "cases",
    SCHEMA,
    _row(),
    sa.Column("id", sa.Text, nullable=False, unique=True),
    sa.Column("patient", sa.Text, index=True),
    sa.Column("density", sa.Text),
    sa.Column("metadata", sa.JSON, nullable=False),
    sa.Column("source", sa.Text),
    sa.Column("percent_density", sa.Float),
    sa.Column("digest", sa.Text, nullable=False),
    sa.Column("origin", sa.JSON, nullable=False),
    sa.Column("checksum", sa.Integer, nullable=False),
    sa.Column("picture_checksum", sa.Integer, nullable=False),
    sa.Column("descriptor_checksum", sa.Integer, nullable=False),
    sqlite_autoincrement=True,  # a row number is a FAISS id, so it is never used twice
)

tags = sa.Table(
    "tags",
    SCHEMA,
    sa.Column("key", sa.Text, primary_key=True),
    sa.Column("value", sa.Text, primary_key=True),
    _row(),
    sqlite_with_rowid=False,
)

marks = sa.Table(
    "marks",
    SCHEMA,
    sa.Column("value", sa.Integer, primary_key=True),
    sa.Column("row", sa.Integer, primary_key=True, index=True),
    sa.Column("kind", sa.Text, primary_key=True),
    sa.Column("stamp", sa.Integer, nullable=False),
    sqlite_with_rowid=False,
)

erased = sa.Table("erased", SCHEMA, sa.Column("value", sa.Integer, primary_key=True))

erased_pictures = sa.Table("erased_pictures", SCHEMA, sa.Column("simhash", sa.LargeBinary, nullable=False))

# The next three tables only grow at the end, and a removed case is zeroed where it lies. Deleting rows would
# make SQLite move their neighbours between pages, which can leave copies that secure_delete never clears.
pictures = sa.Table("pictures", SCHEMA, _row(), sa.Column("picture", sa.LargeBinary, nullable=False))

descriptors = sa.Table("descriptors", SCHEMA, _row(), sa.Column("descriptor", sa.LargeBinary, nullable=False))

encodings = sa.Table(
    "encodings",
    SCHEMA,
    _row(),
    sa.Column("encoding", sa.LargeBinary, nullable=False),
    sa.Column("vector", sa.LargeBinary, nullable=False),
    sa.Column("fitted", sa.Boolean, nullable=False),
    sa.Column("fitted_density", sa.Text),
)

removed = sa.Table("removed", SCHEMA, _row(), sa.Column("generation", sa.Integer, nullable=False, index=True))

BLOBS = {
    "picture": pictures.c.picture,
    "descriptor": descriptors.c.descriptor,
    "encoding": encodings.c.encoding,
    "vector": encodings.c.vector,
}
