"""The steps of reading a label table: `cells`, `columns`, `matching`, then `densities`."""
