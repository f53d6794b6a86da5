global:
  scrape_interval: 5s
scrape_configs:
  - job_name: millrace
    authorization:
      credentials_file: /tmp/token # which docker-compose.yml writes
    static_configs:
      - targets: ["ingest:8080", "batch:8080", "speed:8080", "serving:8080", "query:8080"]
