paths:
  /v1/datasets:
    get:
      operationId: listDatasets
      tags: [Catalog]
      summary: List the datasets
      responses:
        "200":
          description: Where the speed layer cannot answer, an entry lacks its counts, and `missing` says why.
          content: {application/json: {schema: {$ref: "#/components/schemas/Datasets"}}}
  /v1/datasets/{name}:
    parameters: [{$ref: "#/components/parameters/Dataset"}]
    get:
      operationId: getDataset
      tags: [Catalog]
      summary: Read a dataset's definition, counts and freshness
      responses:
        "200":
          description: The dataset.
          content: {application/json: {schema: {$ref: "#/components/schemas/Dataset"}}}
        "404": {$ref: "#/components/responses/NotFound"}
  /v1/datasets/{name}/stats:
    parameters: [{$ref: "#/components/parameters/Dataset"}]
    get:
      operationId: getStats
      tags: [Catalog]
      summary: Read a dataset's sizes and null counts
      responses:
        "200":
          description: The statistics.
          content: {application/json: {schema: {$ref: "#/components/schemas/Stats"}}}
        "404": {$ref: "#/components/responses/NotFound"}
  /v1/views:
    get:
      operationId: listViews
      tags: [Catalog]
      summary: List the views
      responses:
        "200":
          description: The views of all datasets.
          content: {application/json: {schema: {$ref: "#/components/schemas/Views"}}}
  /v1/views/{name}:
    parameters: [{$ref: "#/components/parameters/View"}]
    get:
      operationId: getView
      tags: [Catalog]
      summary: Read a view's definition, lineage and freshness
      responses:
        "200":
          description: The view.
          content: {application/json: {schema: {$ref: "#/components/schemas/View"}}}
        "404": {$ref: "#/components/responses/NotFound"}

components:
  schemas:
    Datasets:
      type: object
      additionalProperties: false
      required: [datasets]
      properties:
        datasets: {type: array, items: {$ref: "#/components/schemas/DatasetEntry"}}
    Dataset:
      allOf:
        - {$ref: "#/components/schemas/DatasetEntry"}
        - required: [batch_events, speed_events, rejected_events, duplicate_events, excluded_events, tombstones,
            lost_offsets, unaccepted_lost_offsets, first_event_at, last_event_at, cut, lag]
    DatasetEntry:
      type: object
      additionalProperties: false
      required: [name, sources, time, fields, views, schedule, retention, snapshot, snapshot_at, view_bytes, last_run, next_run]
      properties:
        name: {type: string}
        description: {type: string}
        owner: {type: string}
        sources: {type: array, items: {$ref: "#/components/schemas/Source"}}
        time:
          type: object
          additionalProperties: false
          required: [column, path]
          properties:
            column: {type: string}
            path: {type: string}
            format: {type: string}
            timezone: {type: string}
        fields: {type: array, items: {$ref: "#/components/schemas/Field"}}
        dedupe_by: {type: array, items: {type: string}}
        views: {type: array, items: {type: string}}
        schedule: {type: string}
        retention:
          type: object
          additionalProperties: false
          required: [events, views]
          properties:
            events: {type: string, description: "A duration, or `forever`."}
            views: {type: string, description: "A duration, or `forever`."}
        snapshot: {type: integer, minimum: 0, description: "The one that queries use, or 0 before the first run."}
        snapshot_at: {type: [string, "null"], format: date-time}
        view_bytes: {type: integer, minimum: 0}
        last_run: {oneOf: [{$ref: "#/components/schemas/Run"}, {type: "null"}], description: The newest that has ended.}
        next_run: {type: [string, "null"], format: date-time}
        missing: {type: array, items: {type: string}, description: "What could not be learned, and why."}
        batch_events: {type: integer, minimum: 0, description: "Those that count, before the cut."}
        speed_events: {type: integer, minimum: 0, description: "Those that count, past the cut."}
        rejected_events: {type: integer, minimum: 0}
        duplicate_events: {type: integer, minimum: 0}
        excluded_events: {type: integer, minimum: 0}
        tombstones: {type: integer, minimum: 0}
        lost_offsets: {type: integer, minimum: 0}
        unaccepted_lost_offsets: {type: integer, minimum: 0}
        first_event_at: {type: [string, "null"], format: date-time}
        last_event_at: {type: [string, "null"], format: date-time}
        cut: {$ref: "#/components/schemas/Cut"}
        lag: {type: integer, minimum: 0, description: Offsets that the speed layer has yet to index.}
    Source:
      type: object
      additionalProperties: false
      required: [kind]
      properties:
        kind: {type: string, enum: [kafka, http]}
        topic: {type: string}
        path: {type: string}
      examples: [{kind: http, path: /v1/datasets/shop/events}]
    Field:
      type: object
      additionalProperties: false
      required: [name, type, path, views]
      properties:
        name: {type: string}
        type: {type: string}
        path: {type: string}
        required: {type: boolean}
        sensitive: {type: boolean}
        description: {type: string}
        views: {type: array, items: {type: string}, description: Those that read it.}
    Views:
      type: object
      additionalProperties: false
      required: [views]
      properties:
        views: {type: array, items: {$ref: "#/components/schemas/View"}}
    View:
      type: object
      additionalProperties: false
      required: [name, id, dataset, sources, grain, dimensions, metrics, fields, lookups, retention, rows, last_event_at, snapshot, snapshot_at]
      properties:
        name: {type: string}
        id: {type: string, description: A hash of what its rows mean.}
        description: {type: string}
        owner: {type: string}
        dataset: {type: string}
        sources: {type: array, items: {$ref: "#/components/schemas/Source"}}
        grain: {type: string}
        where: {type: string}
        dimensions: {type: array, items: {$ref: "#/components/schemas/Term"}}
        metrics: {type: array, items: {$ref: "#/components/schemas/Term"}}
        fields: {type: array, items: {type: string}, description: All that it reads.}
        lookups: {type: array, items: {type: string}}
        retention: {type: string}
        rows: {type: [integer, "null"], minimum: 0, description: Stored in both layers. Null while it is being built.}
        last_event_at: {type: [string, "null"], format: date-time}
        snapshot: {type: [integer, "null"], minimum: 0}
        snapshot_at: {type: [string, "null"], format: date-time}
        missing: {type: array, items: {type: string}, description: Which figures a layer did not give in time.}
    Term:
      description: A dimension or a metric.
      type: object
      additionalProperties: false
      required: [name, type, sql, fields, lookups]
      properties:
        name: {type: string}
        type: {type: string}
        sql: {type: string}
        description: {type: string}
        fields: {type: array, items: {type: string}}
        lookups: {type: array, items: {type: string}}
      examples:
        - {name: revenue, type: "decimal(38,2)", sql: sum(amount), fields: [amount], lookups: []}
    Stats:
      type: object
      additionalProperties: false
      required: [dataset, snapshot, events, master, rejects, views, fields]
      properties:
        dataset: {type: string}
        snapshot: {type: integer, minimum: 0}
        events: {type: integer, minimum: 0, description: "In master data and in the log, duplicates and excluded ones included."}
        master: {$ref: "#/components/schemas/Size"}
        rejects: {$ref: "#/components/schemas/Size"}
        views:
          type: array
          items:
            type: object
            additionalProperties: false
            required: [name, files, bytes, rows]
            properties:
              name: {type: string}
              files: {type: integer, minimum: 0}
              bytes: {type: integer, minimum: 0}
              rows: {type: integer, minimum: 0}
        fields:
          type: array
          items:
            type: object
            additionalProperties: false
            required: [name, type, nulls, misfits]
            properties:
              name: {type: string}
              type: {type: string}
              nulls: {type: integer, minimum: 0}
              misfits: {type: integer, minimum: 0, description: "Of the nulls, those with a value in `_extra` that does not fit the type."}
    Size:
      type: object
      additionalProperties: false
      required: [files, bytes, rows]
      properties:
        files: {type: integer, minimum: 0}
        bytes: {type: integer, minimum: 0}
        rows: {type: integer, minimum: 0}
