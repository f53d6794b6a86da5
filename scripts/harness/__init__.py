"""What the scripts share: a server process, an HTTP client, DuckDB as an oracle, and comparing rows."""
