"""Pictures to descriptors: the numbers that NMF factorizes."""
