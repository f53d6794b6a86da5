# `millrace schema` prints the part under `schema` as JSON. jsonschema_test.go holds it to the parser.
# Every pattern admits `${`, since a variable may stand for any value.

forms:
  - &variable {type: string, pattern: '\$\{'}
  - &text {type: [string, number, boolean]}
  - &prose {type: [string, number, boolean, "null"]}
  - &texts {type: [array, string, number, boolean, "null"], items: *text}
  - &bool {type: [boolean, string], pattern: '^(true|false|yes|no|on|off)$|\$\{'}
  - &count {type: [integer, string], minimum: 1, maximum: 2147483647, pattern: '^[0-9_]+$|\$\{'}
  - &size {type: string, pattern: '^[0-9]+(\.[0-9]+)? ?([kKmMgGtTpPeE][iI]?[bB]?|[bB])$|\$\{'}
  - &duration {type: string, pattern: '^([0-9.]+(ns|us|µs|ms|s|m|h))+$|^[0-9]+[dw]$|\$\{'}
  - &durationOrZero {type: [string, integer], minimum: 0, maximum: 0, pattern: '^0$|^([0-9.]+(ns|us|µs|ms|s|m|h))+$|^[0-9]+[dw]$|\$\{'}
  - &lifetime {<<: *durationOrZero, pattern: '^(0|forever)$|^([0-9.]+(ns|us|µs|ms|s|m|h))+$|^[0-9]+[dw]$|\$\{', examples: [90d, forever]}
  - &grain {type: string, pattern: '^[0-9]+[smhd]$|\$\{'}
  - &url {type: string, pattern: '^https?://|\$\{'}
  - &urls {<<: *url, type: [array, string, "null"], items: *url}
  - &section {type: [object, "null"], additionalProperties: false}
  - &named {type: [object, "null"], propertyNames: {pattern: '^[A-Za-z0-9][A-Za-z0-9_-]{0,99}$|\$\{'}}
  - &description {<<: *prose, description: Text for the catalog. It changes no answer.}
  - &owner {<<: *prose, description: Whom to ask about it.}
  - &schedule
    type: string
    pattern: '^manual$|^@(every |(hourly|daily|midnight|weekly|monthly|yearly|annually)$)|^(CRON_)?TZ=|^\S+(\s+\S+){4,5}\s*$|\$\{'
    examples: ["*/15 * * * *", "CRON_TZ=Europe/Berlin 30 2 * * *", "@hourly", "@every 10m", manual]
  # Inside { }, YAML cuts decimal(18,2) at its comma and takes `2)` for a key. Millrace joins the two.
  - &decimal {type: string, pattern: '^decimal *\( *[0-9]+( *, *[0-9]+ *\))?$|\$\{', examples: ["decimal(18,2)"]}
  - &restOfDecimal {'^[0-9]+ *\)$': {type: "null"}}
  - &fieldTypes {enum: [string, int, float, bool, timestamp, "string[]"]}
  - &sql {<<: *text, description: An SQL expression.}
  - &dimension
    type: [string, object]
    additionalProperties:
      <<: *section
      type: [string, number, boolean, object]
      description: SQL over the dataset's fields, or sql with a description.
      properties:
        sql: {<<: *text, description: "SQL over the dataset's fields. By default, the field of the dimension's name."}
        description: *description
  - &tlsFiles
    ca_file: {<<: *text, description: "The authority to trust, as a PEM file. By default, the system's."}
    cert_file: {<<: *text, description: "This side's certificate, as a PEM file."}
    key_file: {<<: *text, description: "The certificate's key, as a PEM file."}
    server_name: {<<: *text, description: "The name that the other side's certificate must have. By default, its host."}
  - &shards {<<: *urls, items: *urls}
  - &encryption {anyOf: [{enum: [sse-s3, sse-kms]}, *variable]}
  - &scope {anyOf: [{enum: [ingest, read, sensitive, admin]}, *variable]}
  - &readingScope {anyOf: [{enum: [read, sensitive]}, *variable]}
  - &reach
    datasets: {<<: *texts, description: "Only these datasets, with their views."}
    views: {<<: *texts, description: "Only these views, without SQL."}
    lookups: {<<: *texts, description: "The lookups that its own SQL may read, if it has only some datasets or views."}
  - &anyAlert
    notify: {<<: *texts, description: "Whom to tell: names under the top-level key notify."}
    description: {<<: *prose, description: Text that is sent with the alert.}
  - &datasetAlert
    <<: *anyAlert
    dataset: {<<: *text, description: The dataset to watch.}
  - &lateness {<<: *durationOrZero, default: 1m, description: How long to wait for late events.}

schema:
  $schema: http://json-schema.org/draft-07/schema#
  title: millrace.yaml
  description: The configuration of Millrace. `millrace check` also checks its SQL, and the names that refer to other parts.
  type: object
  additionalProperties: false
  required: [datasets]
  properties:
    datasets:
      <<: *named
      type: object
      minProperties: 1
      description: Streams of events, by name.
      additionalProperties:
        <<: *section
        type: object
        required: [time]
        properties:
          time:
            <<: *section
            type: [string, number, object]
            description: The key that holds an event's time, or its field, format and timezone.
            required: [field]
            properties:
              field: {<<: *text, description: "A key as it stands or, failing that, a dotted path."}
              format:
                description: How the time is written. It may be a strftime pattern.
                default: iso
                anyOf: [{enum: [iso, epoch_s, epoch_ms, epoch_us, epoch_ns]}, {type: string, pattern: '%|\$\{'}]
              timezone: {type: string, default: UTC, description: The IANA zone of times that have no offset.}
          fields:
            type: [object, "null"]
            description: Names and types. Keys that are not declared are kept as JSON in _extra.
            patternProperties: *restOfDecimal
            additionalProperties:
              anyOf:
                - *fieldTypes
                - *decimal
                - <<: *section
                  type: object
                  required: [type]
                  patternProperties: *restOfDecimal
                  properties:
                    type: {anyOf: [*fieldTypes, *decimal], description: The field's type. A decimal has at most 18 digits.}
                    path: {<<: *text, description: "A key as it stands or, failing that, a dotted path. By default, the field's name."}
                    required: {<<: *bool, default: false, description: Rejects an event in which the field is missing or null.}
                    sensitive: {<<: *bool, default: false, description: Hides the field from tokens without the scope sensitive.}
                    description: *description
          dedupe_by: {<<: *texts, description: "Declared fields. Of the events with one key on one UTC day, the first counts."}
          schedule: {<<: *schedule, description: "When this dataset's batch runs start. By default, batch.schedule."}
          topic: {<<: *text, description: "With Kafka, the topic that holds the events. By default, the dataset's name."}
          start:
            description: With Kafka, where the topic is first read. It may be a UTC date or an RFC 3339 time.
            default: earliest
            anyOf: [{enum: [earliest, latest]}, {type: string, pattern: '^[0-9]{4}-[0-9]{2}-[0-9]{2}|\$\{'}]
          retention:
            <<: *section
            description: How long events and views are kept.
            properties:
              events: {<<: *lifetime, description: "How long raw events are kept, by their time. By default, as long as views."}
              views: {<<: *lifetime, default: forever, description: "How long the views' rows are kept: at least as long as events."}
          description: *description
          owner: *owner

    views:
      <<: *named
      description: Rollups of the datasets, by name.
      additionalProperties:
        <<: *section
        type: object
        required: [dataset, metrics]
        properties:
          dataset: {<<: *text, description: The dataset that it rolls up.}
          grain: {<<: *grain, default: 1h, description: "The time that one stored row covers: from 1s to 1d, dividing a day."}
          where: {<<: *text, description: An SQL condition that picks the view's events.}
          dimensions:
            <<: *dimension
            type: [array, string, object, "null"]
            description: "What queries group and filter by. Each item is a field's name, or `name: SQL`."
            items: *dimension
          metrics:
            type: object
            minProperties: 1
            description: "At least one `name: SQL`, made of aggregates."
            additionalProperties:
              <<: *section
              type: [string, object]
              required: [sql]
              properties: {sql: *sql, description: *description}
          description: *description
          owner: *owner

    lookups:
      <<: *named
      description: CSV tables that expressions join on, by name.
      additionalProperties:
        <<: *section
        type: object
        required: [file, key, columns]
        properties:
          file: {<<: *text, description: The CSV file. A relative path starts at the folder of the configuration.}
          key: {<<: *text, description: The column to join on. It must be among columns.}
          columns:
            type: object
            minProperties: 1
            description: Names and types.
            patternProperties: *restOfDecimal
            additionalProperties: {anyOf: [{enum: [string, int, float, bool, timestamp]}, *decimal]}

    batch:
      <<: *section
      description: When and where batch runs happen.
      if: {required: [executor], properties: {executor: {const: spark}}}
      then: {required: [spark]}
      properties:
        schedule: {<<: *schedule, default: "*/15 * * * *", description: "When runs start, for datasets that have no schedule of their own. It is in UTC without CRON_TZ=."}
        archive:
          <<: *section
          description: When waiting events are written to master data.
          properties:
            max_events: {<<: *count, default: 1000000, description: When there are this many.}
            max_age: {<<: *duration, default: 30s, description: When the oldest has waited this long.}
        executor: {anyOf: [{enum: [local, spark]}, *variable], default: local, description: What computes the views.}
        spark:
          <<: *section
          type: object
          description: How runs are submitted to Apache Spark.
          required: [master]
          properties:
            master: {type: string, description: "Spark's --master, as in spark://host:7077."}
            submit: {type: string, default: spark-submit, description: "An absolute path, or a name on the PATH."}
            conf:
              type: [object, "null"]
              description: Spark properties, over those of spark-defaults.conf.
              propertyNames: {pattern: '^spark\.|\$\{'}
              additionalProperties: *text
            split_above: {<<: *size, default: 1GiB, description: A day with more bytes of master files is shared among tasks.}

    housekeeping:
      <<: *section
      description: How often the store is tidied, and what is spared.
      properties:
        every: {<<: *duration, default: 10m, description: How often the store is tidied.}
        grace: {<<: *duration, default: 1h, description: How long a file stays after the last reference to it is gone.}
        keep_snapshots: {<<: *durationOrZero, default: 2d, description: How long older snapshots can be queried with as_of.}

    memory:
      <<: *section
      description: The budgets of the layers.
      properties:
        serving: {<<: *size, default: 512MiB, description: For the view files that the serving layer holds.}
        speed: {<<: *size, default: 256MiB, description: For the speed layer.}
        recompute: {<<: *size, default: 256MiB, description: For a batch run.}
        query: {<<: *size, default: 1GiB, description: "For one query, and all queries share it."}

    query:
      <<: *section
      description: The limits past which a query fails.
      properties:
        timeout: {<<: *duration, default: 60s, description: The longest that a query may take.}
        max_lag: {<<: *duration, default: 5s, description: The furthest that the speed layer may be behind the log.}
        max_rows: {<<: *count, default: 1000000, description: The most rows of an answer.}

    store:
      <<: *section
      description: Where master data, views and snapshots are kept. By default, in store/ in the data folder.
      required: [url]
      properties:
        url: {type: string, pattern: '^(s3://|file:/)|\$\{', description: "s3://bucket/prefix or file:///a/folder."}
        endpoint: {<<: *url, description: "The address of a server other than Amazon S3, as in http://127.0.0.1:9000."}
        region: {<<: *text, description: "By default, AWS_REGION, then AWS_DEFAULT_REGION."}
        instance_role: {<<: *bool, default: false, description: Takes keys from the machine's or pod's role instead of the environment.}
        encryption:
          description: Server-side encryption. By default, the bucket's.
          anyOf:
            - *encryption
            - <<: *section
              type: object
              required: [type]
              properties:
                type: {<<: *encryption, description: The kind of encryption.}
                key_id: {<<: *text, description: "With sse-kms, the key's id, ARN or alias."}

    cache:
      <<: *section
      description: Local copies of the files in S3.
      properties:
        disk: {<<: *size, default: 10GiB, description: The most that they may take.}

    kafka:
      <<: *section
      type: object
      description: The cluster that holds the event log. Without it, events go to the embedded log.
      required: [brokers]
      properties:
        brokers: {<<: *texts, description: "A list of host:port, or one string with commas between them."}
        group: {<<: *text, default: millrace, description: The consumer group to which offsets are committed.}
        tls:
          <<: [*bool, *section]
          type: [boolean, string, object]
          default: false
          description: With true, the system's authorities are trusted. Any of its keys turns it on too.
          dependencies: {cert_file: [key_file], key_file: [cert_file]}
          properties: *tlsFiles
        sasl:
          <<: *section
          type: object
          description: The login.
          required: [mechanism, username, password]
          properties:
            mechanism:
              description: The SASL mechanism.
              anyOf: [{enum: [plain, scram-sha-256, scram-sha-512]}, {type: string, pattern: '^(PLAIN|SCRAM-SHA-(256|512))$|\$\{'}]
            username: {<<: *text, description: The user's name.}
            password: {<<: *text, description: "The password, best as ${NAME}."}

    roles:
      <<: *section
      description: Where a process reaches the roles that it does not run.
      properties:
        speed: {<<: *shards, description: "A base URL, a list of replicas, or a list of such lists, one for each shard."}
        serving: {<<: *shards, description: "A base URL, a list of replicas, or a list of such lists, one for each shard."}
        batch: {<<: *shards, description: "A base URL, or a list of them with the preferred one first."}

    auth:
      <<: *section
      description: Who may do what.
      properties:
        token: {<<: *text, description: "The server's own token, of 16 characters or more. By default, MILLRACE_TOKEN."}
        tokens:
          <<: *named
          description: The tokens of clients, by name. `millrace token NAME` makes one.
          additionalProperties:
            <<: *section
            type: object
            required: [scopes]
            oneOf: [{required: [sha256]}, {required: [token]}]
            properties:
              <<: *reach
              sha256: {<<: *text, pattern: '^[0-9A-Fa-f]{64}$|\$\{', description: The token's hash.}
              token: {<<: *text, description: "The token itself, best as ${NAME}."}
              scopes: {anyOf: [{type: array, minItems: 1, items: *scope}, *scope], description: What the token may do. admin includes the others.}
              max_concurrent: {<<: *count, default: 256, description: The most requests at a time.}
              max_rate: {<<: *count, description: "The most requests a second. By default, any number."}
        jwt:
          <<: *named
          description: Back ends whose JWTs let customers read their own events, by name.
          additionalProperties:
            <<: *section
            type: object
            required: [filter]
            oneOf: [{required: [secret]}, {required: [public_key]}]
            properties:
              <<: *reach
              secret: {<<: *text, description: "The shared secret, of 32 characters or more, best as ${NAME}."}
              public_key: {type: string, description: "An ECDSA, Ed25519 or RSA public key in PEM form."}
              issuer: {<<: *text, description: The issuer that a JWT must name.}
              audience: {<<: *text, description: The audience that a JWT must name.}
              filter: {type: object, minProperties: 1, additionalProperties: *text, description: "`field: claim` keeps the events whose field has the claim's value."}
              scopes: {anyOf: [{type: [array, "null"], items: *readingScope}, *readingScope], description: "With sensitive, customers read the fields that are marked so too."}
              max_concurrent: {<<: *count, default: 16, description: The most requests of a customer at a time.}
              max_rate: {<<: *count, default: 100, description: The most requests of a customer in a second.}

    tls:
      <<: *section
      type: object
      description: Makes the API, and calls between roles, use HTTPS.
      required: [cert_file, key_file]
      properties: *tlsFiles

    http:
      <<: *section
      description: What browsers may do.
      properties:
        cors_origins: {<<: *urls, description: "The origins whose pages may use the API, as in https://dash.example.com."}

    alerts:
      <<: *named
      description: Conditions to watch, by name.
      additionalProperties:
        anyOf:
          - <<: &alert {type: object, additionalProperties: false}
            required: [view, when, window]
            properties:
              <<: *anyAlert
              view: {<<: *text, description: The view to watch.}
              when: {<<: *text, description: An SQL condition over the view's metrics.}
              window: {<<: *duration, description: The length of the sliding window.}
              group_by: {<<: *texts, description: Dimensions. Each group fires by itself.}
              where: {<<: *text, description: "An SQL condition over the view's dimensions, or the dataset's fields."}
              lateness: *lateness
              step: {<<: *grain, description: "Windows start and end on steps. By default, the finest from 1s that makes at most 3,600."}
          - <<: *alert
            required: [dataset, quiet]
            properties:
              <<: *datasetAlert
              quiet: {<<: *duration, description: Fires when no event has arrived for this long.}
          - <<: *alert
            required: [dataset, volume]
            properties:
              <<: *datasetAlert
              volume: {type: string, pattern: '^[0-9.]+ *%$|\$\{', description: "Fires when the count of events differs by more than this share, as in 50%, from a week earlier."}
              window: {<<: *duration, default: 1h, description: The time in which events are counted.}
              lateness: *lateness
          - <<: *alert
            required: [dataset, rejects]
            properties:
              <<: *datasetAlert
              rejects: {<<: *count, description: Fires when this many events became rejects within the window.}
              window: {<<: *duration, default: 10m, description: The time in which rejects are counted.}
          - <<: *alert
            required: [dataset, overdue]
            properties:
              <<: *datasetAlert
              overdue: {<<: *duration, description: "Fires when the last batch run failed, or none has succeeded this long after one was due."}

    notify:
      <<: *named
      description: Where alerts are sent, by name.
      additionalProperties:
        <<: *section
        type: object
        oneOf: [{required: [webhook]}, {required: [email]}]
        dependencies: {webhook: [secret], email: [from, smtp], username: [password]}
        properties:
          webhook: {<<: *url, description: The URL to post to.}
          secret: {<<: *text, description: "Signs the webhook's messages. It has 16 characters or more, best as ${NAME}."}
          email: {<<: *texts, description: The addresses to write to.}
          from: {type: string, description: The sender's address.}
          smtp: {type: string, description: "The mail server, as in mail.example.com:587."}
          username: {<<: *text, description: The login at the mail server.}
          password: {<<: *text, description: "Its password, best as ${NAME}."}
