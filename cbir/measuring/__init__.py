"""What needs no index: the density and the anatomy of each image."""
