"""Makes the network's weights: `python -m indexer.training`. It needs the `train` extra, and nothing imports it."""
