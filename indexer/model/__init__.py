"""Descriptors to encodings and densities. Only fitting a model imports scikit-learn."""
