# Every role reads this file. docker-compose.yml sets the variables, MILLRACE_TOKEN and the store's keys.
store:
  url: s3://millrace/demo
  endpoint: ${STORE_ENDPOINT}
kafka:
  brokers:
    - ${KAFKA_BROKER}
roles:
  speed: ${SPEED_URL}
  serving: ${SERVING_URL}
  batch: ${BATCH_URL}
auth:
  tokens:
    grafana: # and Prometheus
      token: ${MILLRACE_READ_TOKEN}
      scopes: [read]

# A web shop. Its events also carry `referrer` and `campaign`, which are kept though not declared.
datasets:
  shop:
    time: at
    fields:
      visitor: string
      action: string # view, cart or order
      page: string
      device: string
      country: {type: string, path: geo.country}
      amount: decimal(12,2)
      status: int
      latency_ms: int

views:
  sales:
    dataset: shop
    grain: 1h
    dimensions: [country, device]
    metrics:
      events: count(*)
      visitors: approx_count_distinct(visitor)
      orders: count(*) filter (where action = 'order')
      revenue: sum(amount)
      avg_order: round(avg(amount), 2)
      largest_order: max(amount)
      conversion_pct: round(100 * count(*) filter (where action = 'order') / count(*), 2)

  pages:
    dataset: shop
    grain: 5m
    dimensions: [page]
    metrics:
      requests: count(*)
      error_pct: round(100 * count(*) filter (where status >= 500) / count(*), 2)
      fastest_ms: min(latency_ms)
      median_ms: approx_quantile(latency_ms, 0.5)
      p95_ms: approx_quantile(latency_ms, 0.95)
      slowest_ms: max(latency_ms)

batch:
  schedule: "* * * * *"
