"""Pages for people: self-contained reports, and the parts that the viewer shares with them."""
