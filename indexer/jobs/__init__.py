"""The jobs that write an index: build, add, remove, label, rebuild and verify."""
