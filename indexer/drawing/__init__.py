"""Pictures for people: overlays, thumbnails and phantoms."""
