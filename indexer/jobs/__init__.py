"""The jobs that write an index: build, add, remove, rebuild and verify."""
