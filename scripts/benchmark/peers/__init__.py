"""ClickHouse and DuckDB on the same work: in process and without HTTP, which favours them."""
