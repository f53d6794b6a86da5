"""A time for every feature, on a workload of its own, so that the slowest stand out."""
