"""Descriptors to encodings and densities. Only `fitting` imports scikit-learn."""
