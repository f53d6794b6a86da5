"""What the scripts share: servers, Kafka and S3, an HTTP client, DuckDB as an oracle, and comparing rows."""
