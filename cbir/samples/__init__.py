"""Data to start with: the MIAS download, and the demo."""
