paths:
  /v1/query:
    get:
      operationId: getQuery
      tags: [Queries]
      summary: Query a view
      description: A filter may also be written `filter.country=DE&filter.country=FR`, and likewise `filter_not`.
      x-parameters-from: Query
      parameters: &caching [{$ref: "#/components/parameters/IfNoneMatch"}, {$ref: "#/components/parameters/CacheControl"}]
      responses: &answers
        "200": {$ref: "#/components/responses/Answer"}
        "304": {$ref: "#/components/responses/Unchanged"}
        "400": {$ref: "#/components/responses/Invalid"}
        "404": {$ref: "#/components/responses/NotFound"}
        "410": {$ref: "#/components/responses/Gone"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "504": {$ref: "#/components/responses/Timeout"}
    post:
      operationId: postQuery
      tags: [Queries]
      summary: Query a view, with a JSON body
      parameters: *caching
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/Query"}}}
      responses: *answers
  /v1/sql:
    get:
      operationId: getSQL
      tags: [Queries]
      summary: Run one SELECT
      x-parameters-from: Statement
      parameters: *caching
      responses: *answers
    post:
      operationId: postSQL
      tags: [Queries]
      summary: Run one SELECT, with a JSON body
      parameters: *caching
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/Statement"}}}
      responses: *answers
  /v1/views/{name}/values/{dimension}:
    parameters:
      - {$ref: "#/components/parameters/View"}
      - {name: dimension, in: path, required: true, description: One of its dimensions., schema: {type: string, minLength: 1}, example: country}
    get:
      operationId: listValues
      tags: [Queries]
      summary: List the values of a dimension that occur, in order
      x-parameters-from: ValuesQuery
      parameters: *caching
      responses:
        "200": {$ref: "#/components/responses/Answer"}
        "304": {$ref: "#/components/responses/Unchanged"}
        "400": {$ref: "#/components/responses/Invalid"}
        "404": {$ref: "#/components/responses/NotFound"}
        "504": {$ref: "#/components/responses/Timeout"}
  /v1/live:
    get:
      operationId: watchQuery
      tags: [Queries]
      summary: Follow a query or a statement as server-sent events
      description: Give `view` with the other keys of a query, or `sql` with those of a statement.
      x-parameters-from: LiveQuery
      responses:
        "200":
          description: |
            An event `answer`, whose data is an Answer, at once and whenever its rows or its snapshot change.
            An event `problem`, whose data is a Problem, while the query cannot be answered.
            Comment lines are heartbeats. The stream ends at a reload or a stop: connect again.
          content: {text/event-stream: {schema: {}}}
        "400": {$ref: "#/components/responses/Invalid"}
        "404": {$ref: "#/components/responses/NotFound"}
        "410": {$ref: "#/components/responses/Gone"}
        "504": {$ref: "#/components/responses/Timeout"}

components:
  parameters:
    IfNoneMatch: {name: If-None-Match, in: header, description: The ETag of an earlier answer., schema: {type: string}}
    CacheControl: {name: Cache-Control, in: header, description: "`no-cache` computes everything anew.", schema: {type: string}}
  headers:
    ETag: {description: A weak tag of the rows., schema: {type: string}}
  responses:
    Answer:
      description: The rows, as JSON or as `Accept` asks.
      headers:
        ETag: {$ref: "#/components/headers/ETag"}
        Millrace-Missing: {description: With CSV what `meta.missing` would say., schema: {type: string}}
      content:
        application/json: {schema: {$ref: "#/components/schemas/Answer"}}
        text/csv: {schema: {type: string}, example: "country,orders\nDE,12\n"}
    Unchanged:
      description: The rows are those of the tag in `If-None-Match`.
      headers:
        ETag: {$ref: "#/components/headers/ETag"}
  schemas:
    Query:
      type: object
      additionalProperties: false
      required: [view]
      properties:
        view: {type: string, description: A view's name., examples: [sales]}
        <<: &query
          metrics: {type: array, items: {type: string}, description: "By default, all of the view's."}
          group_by: {type: array, items: {type: string}, description: Dimensions.}
          granularity: {type: string, description: "The width of a bucket of time, such as `5m`, `1d` or `1mo`, or `auto`.", examples: [1d]}
          max_points: {type: integer, minimum: 1, description: The most buckets of `auto`. The default is 500.}
          fill: {type: boolean, description: Give each group a row in every bucket.}
          compare: {type: string, description: "A period such as `1w`, or `previous`. It needs `from`."}
          having: {type: string, description: A condition in SQL on a row's metrics and groups.}
          order_by: {type: array, items: {type: string}, description: Columns. A minus sign before one means descending.}
          top: {type: integer, minimum: 1, description: Keep this many groups that lead over the whole range.}
          <<:
            - &selection
              from: {$ref: "#/components/schemas/Instant", description: The start of the range.}
              to: {$ref: "#/components/schemas/Instant", description: "Its end, which is not included."}
              through: {$ref: "#/components/schemas/Instant", description: "In place of `to`: a date that is included."}
              align: {type: boolean, description: Widen the range to the view's grain.}
              timezone: {type: string, description: An IANA name. The default is UTC., examples: [Europe/Berlin]}
              week_start: {type: string, enum: [monday, sunday], description: The default is monday.}
              filter: {$ref: "#/components/schemas/Filter", x-in-url: json, description: Keep exactly these values.}
              filter_not: {$ref: "#/components/schemas/Filter", x-in-url: json, description: Drop exactly these values.}
              where: {type: string, description: A condition in SQL on the view's dimensions.}
              limit: {type: integer, minimum: 0, description: The most rows. By default there is no limit.}
              offset: {type: integer, minimum: 0, description: Rows to pass over.}
              allow_stale: &stale {type: boolean, description: Answer even if the speed layer is down or behind.}
            - &source
              layer: {type: string, enum: [batch, speed], description: Only that layer's share.}
              as_of: {$ref: "#/components/schemas/Instant", description: "A snapshot's number, or a time: the batch answer as it stood then."}
              scan: {type: boolean, description: "With false, fail where raw events would have to be read."}
      examples:
        - {view: sales, metrics: [orders, revenue], group_by: [country], from: now-7d/d, granularity: 1d, filter: {device: [phone]}}
    Statement:
      type: object
      additionalProperties: false
      required: [sql]
      properties:
        sql: {type: string, description: One SELECT over a dataset., examples: ["select count(*) from shop"]}
        allow_stale: *stale
        <<: *source
      examples:
        - {sql: "select country, sum(amount) as revenue from shop group by 1 order by 2 desc limit 5"}
    LiveQuery:
      type: object
      additionalProperties: false
      properties:
        view: {type: string, description: A view's name., examples: [sales]}
        sql: {type: string, description: One SELECT over a dataset.}
        <<: *query
    ValuesQuery:
      type: object
      additionalProperties: false
      properties:
        search: {type: string, description: "Keep the values that contain this text, in any letter case."}
        <<: *selection
    Filter:
      description: Values by dimension.
      type: object
      additionalProperties: {type: array, items: {type: [string, number, boolean, "null"]}}
    Answer:
      type: object
      additionalProperties: false
      required: [rows, meta]
      properties:
        rows: {type: array, items: {$ref: "#/components/schemas/Row"}}
        values: {type: array, items: {$ref: "#/components/schemas/Value"}, description: "Only of a dimension's values: the one column of the rows."}
        meta: {$ref: "#/components/schemas/Meta"}
      examples:
        - rows: [{country: DE, orders: 12}]
          meta:
            snapshot: 41
            view: sales
            from: null
            to: null
            columns: [{name: country, type: string}, {name: orders, type: int}]
            total_rows: 1
            batch: {rows: 96, cached: true}
            speed: {rows: 2}
            scan: {events: 0}
            elapsed_ms: 0.4
    Meta:
      type: object
      additionalProperties: false
      required: [snapshot, from, to, columns, total_rows, batch, speed, scan, elapsed_ms]
      properties:
        snapshot: {type: integer, minimum: 0}
        view: {type: string}
        plan: {type: string, description: "Of SQL: which view serves it, or why none does."}
        from: {type: [string, "null"], description: The start of the range that was used.}
        to: {type: [string, "null"], description: Its end.}
        granularity: {type: string}
        timezone: {type: string}
        columns: {type: array, items: {$ref: "#/components/schemas/Column"}}
        total_rows: {type: integer, minimum: 0, description: Before `limit` and `offset`.}
        batch: {$ref: "#/components/schemas/Share"}
        speed: {$ref: "#/components/schemas/Share"}
        scan:
          type: object
          additionalProperties: false
          required: [events]
          properties:
            events: {type: integer, minimum: 0, description: Raw events that contributed.}
        missing: {type: array, items: {type: string}, description: What `allow_stale` left out.}
        elapsed_ms: {type: number}
    Share:
      type: object
      additionalProperties: false
      required: [rows]
      properties:
        rows: {type: integer, minimum: 0, description: Rows of the view that this layer contributed.}
        cached: {type: boolean}
