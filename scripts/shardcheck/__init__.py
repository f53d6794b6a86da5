"""Shards and replicas as real processes, on Kafka and MinIO."""
