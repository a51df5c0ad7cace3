"""How well a reference collection labels and retrieves patients that it has not seen."""
