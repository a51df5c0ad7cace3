"""Where images are decoded and described: in local processes, or on a cluster."""
