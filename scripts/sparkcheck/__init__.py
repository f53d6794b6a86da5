"""Batch runs on a real Spark cluster, held against local ones."""
