"""The shipped network: its weights, its model card, and inference."""
