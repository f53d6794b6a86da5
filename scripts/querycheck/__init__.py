"""Random queries, answered by a real server and by DuckDB over the raw events."""
