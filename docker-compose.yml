# The demo on Kafka and S3, with each role in a container of its own: see docs/compose.md.
name: millrace

# The defaults are public. Set these variables, in the shell or in .env, to use your own.
x-token: &token
  MILLRACE_TOKEN: ${MILLRACE_TOKEN:-public-demo-token}
x-read-token: &read-token
  MILLRACE_READ_TOKEN: ${MILLRACE_READ_TOKEN:-public-demo-read-token${MILLRACE_TOKEN:+${MILLRACE_READ_TOKEN:?set it whenever MILLRACE_TOKEN is set}}}
x-store-keys: &store-keys
  AWS_ACCESS_KEY_ID: millrace
  AWS_SECRET_ACCESS_KEY: ${MILLRACE_STORE_SECRET:-public-demo-secret}

x-kafka-image: &kafka-image apache/kafka:4.3.1

x-millrace: &millrace
  build:
    context: .
    dockerfile: deployments/Dockerfile
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-role: &role
  <<: *millrace
  environment:
    <<: [*token, *read-token, *store-keys]
    STORE_ENDPOINT: http://seaweedfs:8333
    KAFKA_BROKER: kafka:19092
    SPEED_URL: http://speed:8080
    SERVING_URL: http://serving:8080
    BATCH_URL: http://batch:8080
  healthcheck:
    test: [CMD, millrace, health, "--server=http://127.0.0.1:8080"]
    interval: 5s
    timeout: 10s
    retries: 3
    start_period: 2m
  # A role may start in any order. This one only keeps the first logs free of retries.
  depends_on:
    topic: {condition: service_completed_successfully}
    seaweedfs: {condition: service_healthy}

x-config: &config ./deployments/compose/millrace.yaml:/etc/millrace/millrace.yaml:ro

services:
  kafka:
    image: *kafka-image
    restart: unless-stopped
    environment:
      CLUSTER_ID: TWlsbHJhY2UgZGVtbyAwMQ
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: INTERNAL://:19092,HOST://:9092,CONTROLLER://:9093
      KAFKA_ADVERTISED_LISTENERS: INTERNAL://kafka:19092,HOST://127.0.0.1:${MILLRACE_KAFKA_PORT:-9092}
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: INTERNAL:PLAINTEXT,HOST:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: INTERNAL
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@kafka:9093
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
      KAFKA_HEAP_OPTS: -Xmx512m
    ports: ["127.0.0.1:${MILLRACE_KAFKA_PORT:-9092}:9092"]
    volumes: ["kafka:/var/lib/kafka/data"]
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-topics.sh, "--bootstrap-server=kafka:19092", --list]
      interval: 10s
      timeout: 20s
      retries: 3
      start_period: 2m

  topic:
    image: *kafka-image
    command: >-
      /opt/kafka/bin/kafka-topics.sh --bootstrap-server=kafka:19092
      --create --if-not-exists --topic=shop --partitions=4 --replication-factor=1
      --config=max.message.bytes=67108864
    depends_on:
      kafka: {condition: service_healthy}

  seaweedfs:
    image: chrislusf/seaweedfs:4.48
    restart: unless-stopped
    # It names itself by loopback, since a container's own address changes.
    command: mini -dir=/data -ip=127.0.0.1 -ip.bind=0.0.0.0 -master.telemetry=false -webdav=false -admin.ui=false
    environment:
      <<: *store-keys
      S3_BUCKET: millrace
    ports: ["127.0.0.1:${MILLRACE_STORE_PORT:-8333}:8333"]
    volumes: ["seaweedfs:/data"]
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:8333/healthz"]
      interval: 5s
      timeout: 5s
      retries: 3
      start_period: 2m

  ingest:
    <<: *role
    command: serve --role=ingest --config=/etc/millrace/millrace.yaml --data-dir=/data --listen=0.0.0.0:8080
    ports: ["127.0.0.1:${MILLRACE_INGEST_PORT:-8081}:8080"]
    volumes: [*config, "ingest:/data"]

  batch:
    <<: *role
    command: serve --role=batch --config=/etc/millrace/millrace.yaml --data-dir=/data --listen=0.0.0.0:8080
    volumes: [*config, "batch:/data"]

  speed:
    <<: *role
    command: serve --role=speed --config=/etc/millrace/millrace.yaml --data-dir=/data --listen=0.0.0.0:8080
    volumes: [*config, "speed:/data"]

  serving:
    <<: *role
    command: serve --role=serving --config=/etc/millrace/millrace.yaml --data-dir=/data --listen=0.0.0.0:8080
    volumes: [*config, "serving:/data"]

  query:
    <<: *role
    command: serve --role=query --config=/etc/millrace/millrace.yaml --data-dir=/data --listen=0.0.0.0:8080
    ports: ["127.0.0.1:${MILLRACE_QUERY_PORT:-8080}:8080"]
    volumes: [*config, "query:/data"]

  traffic:
    <<: *millrace
    command: traffic --history=14d --history-marker=/data/history-sent
    environment:
      <<: *token
      MILLRACE_SERVER: http://ingest:8080
    volumes: ["traffic:/data"]
    depends_on:
      ingest: {condition: service_healthy}

  # With --profile grafana: see docs/grafana.md.
  prometheus:
    profiles: [grafana]
    image: prom/prometheus:v3.5.0
    restart: unless-stopped
    environment: *read-token
    # Its configuration can take a token from a file, but not from a variable.
    entrypoint:
      - sh
      - -c
      - printf %s "$$MILLRACE_READ_TOKEN" > /tmp/token && exec prometheus --config.file=/etc/prometheus/millrace.yaml --storage.tsdb.path=/prometheus
    volumes: ["./deployments/grafana/prometheus.yaml:/etc/prometheus/millrace.yaml:ro", "prometheus:/prometheus"]

  grafana:
    profiles: [grafana]
    image: grafana/grafana:12.4.15
    restart: unless-stopped
    environment:
      <<: *read-token
      GF_SECURITY_ADMIN_PASSWORD: ${MILLRACE_GRAFANA_PASSWORD:-public-demo-password}
      GF_PLUGINS_PREINSTALL_SYNC: yesoreyeram-infinity-datasource@3.11.1
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/shop.json
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
      GF_ANALYTICS_CHECK_FOR_PLUGIN_UPDATES: "false"
      GF_PLUGINS_PREINSTALL_AUTO_UPDATE: "false"
      GF_PLUGINS_PUBLIC_KEY_RETRIEVAL_DISABLED: "true"
      GF_NEWS_NEWS_FEED_ENABLED: "false"
      GF_SECURITY_DISABLE_GRAVATAR: "true"
    ports: ["127.0.0.1:${MILLRACE_GRAFANA_PORT:-3000}:3000"]
    volumes:
      - ./deployments/grafana/provisioning:/etc/grafana/provisioning:ro
      - ./deployments/grafana/dashboards:/etc/grafana/dashboards:ro
      - grafana:/var/lib/grafana
    depends_on: [query, prometheus]

volumes:
  prometheus:
  grafana:
  kafka:
  seaweedfs:
  ingest:
  batch:
  speed:
  serving:
  query:
  traffic:
