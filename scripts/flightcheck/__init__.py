"""The whole loop on real data: three million US flights, checked against DuckDB and delta-rs."""
