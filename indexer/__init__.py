"""Files to encodings: reading, anatomy, descriptors, the model, and the jobs that run them."""
