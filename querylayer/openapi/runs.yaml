paths:
  /v1/datasets/{name}/runs:
    parameters: [{$ref: "#/components/parameters/Dataset"}]
    post:
      operationId: startRun
      tags: [Runs]
      summary: Start a batch run
      requestBody:
        content: {application/json: {schema: {$ref: "#/components/schemas/NewRun"}}}
      responses:
        "200":
          description: With `wait`, the run has been handed off.
          content: {application/json: {schema: {$ref: "#/components/schemas/Run"}}}
        "202":
          description: The run is queued.
          content: {application/json: {schema: {$ref: "#/components/schemas/Run"}}}
          headers:
            Location: {required: true, description: The run's path., schema: {type: string}}
        "400": {$ref: "#/components/responses/Invalid"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
        "413": {$ref: "#/components/responses/TooLarge"}
    get:
      operationId: listRuns
      tags: [Runs]
      summary: List the runs, newest first
      x-parameters-from: Page
      responses:
        "200":
          description: A page of the last 1,000.
          content: {application/json: {schema: {$ref: "#/components/schemas/Runs"}}}
        "400": {$ref: "#/components/responses/Invalid"}
        "404": {$ref: "#/components/responses/NotFound"}
  /v1/datasets/{name}/runs/{id}:
    parameters:
      - {$ref: "#/components/parameters/Dataset"}
      - {name: id, in: path, required: true, description: A run's id., schema: {type: string, minLength: 1}}
    get:
      operationId: getRun
      tags: [Runs]
      summary: Read a run's progress
      parameters:
        - {name: wait, in: query, description: "Reply after the handoff: 500 if the run failed, 409 if it was canceled.", schema: {type: boolean}}
      responses:
        "200":
          description: The run.
          content: {application/json: {schema: {$ref: "#/components/schemas/Run"}}}
        "400": {$ref: "#/components/responses/Invalid"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
    delete:
      operationId: cancelRun
      tags: [Runs]
      summary: Cancel a run that has not ended
      responses:
        "200":
          description: The run is canceled.
          content: {application/json: {schema: {$ref: "#/components/schemas/Run"}}}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
  /v1/datasets/{name}/snapshots:
    parameters: [{$ref: "#/components/parameters/Dataset"}]
    get:
      operationId: listSnapshots
      tags: [Runs]
      summary: List the snapshots that are kept, newest first
      x-parameters-from: Page
      responses:
        "200":
          description: A page.
          content: {application/json: {schema: {$ref: "#/components/schemas/Snapshots"}}}
        "400": {$ref: "#/components/responses/Invalid"}
        "404": {$ref: "#/components/responses/NotFound"}
  /v1/datasets/{name}/rejects:
    parameters: [{$ref: "#/components/parameters/Dataset"}]
    get:
      operationId: listRejects
      tags: [Events]
      summary: List the rejected events, newest first
      x-parameters-from: Page
      responses:
        "200":
          description: A page.
          content: {application/json: {schema: {$ref: "#/components/schemas/Rejects"}}}
        "400": {$ref: "#/components/responses/Invalid"}
        "404": {$ref: "#/components/responses/NotFound"}
  /v1/datasets/{name}/housekeeping:
    parameters: [{$ref: "#/components/parameters/Dataset"}]
    post:
      operationId: tidy
      tags: [Runs]
      summary: Tidy the store now
      responses:
        "200":
          description: What was done.
          content: {application/json: {schema: {$ref: "#/components/schemas/Tidied"}}}
        "404": {$ref: "#/components/responses/NotFound"}

components:
  schemas:
    NewRun:
      type: object
      additionalProperties: false
      properties:
        full: {type: boolean, description: Also compute every day that did not change.}
        from: {$ref: "#/components/schemas/Instant", description: Also compute the UTC days that this range touches.}
        to: {$ref: "#/components/schemas/Instant", description: The end of that range.}
        wait: {type: boolean, description: "Reply after the handoff: 500 if the run failed, 409 if it was canceled."}
      examples: [{wait: true}]
    Page:
      type: object
      additionalProperties: false
      properties:
        limit: {type: integer, minimum: 1, maximum: 1000, default: 50, description: The most items.}
        before: {type: string, description: Start after the item with this id or number.}
    Runs:
      type: object
      additionalProperties: false
      required: [runs, next]
      properties:
        runs: {type: array, items: {$ref: "#/components/schemas/Run"}}
        next: &next {type: [string, "null"], description: The path of the next page.}
    Snapshots:
      type: object
      additionalProperties: false
      required: [snapshots, next]
      properties:
        snapshots: {type: array, items: {$ref: "#/components/schemas/Snapshot"}}
        next: *next
    Rejects:
      type: object
      additionalProperties: false
      required: [rejects, next]
      properties:
        rejects: {type: array, items: {$ref: "#/components/schemas/Reject"}}
        next: *next
    Run:
      type: object
      additionalProperties: false
      required: [id, dataset, state, trigger, queued_at, snapshot, days_planned, days_computed, events_read, bytes_read, bytes_written, duration_ms, attempt]
      properties:
        id: {type: string}
        dataset: {type: string}
        state: {type: string, enum: [queued, running, succeeded, failed, canceled]}
        trigger: {type: string, enum: [request, schedule, overdue, definitions, change, retry]}
        queued_at: {type: string, format: date-time}
        started_at: {type: string, format: date-time}
        finished_at: {type: string, format: date-time}
        snapshot: {type: [integer, "null"], minimum: 0, description: "The one that covers its events, once it has succeeded."}
        days_planned: {type: integer, minimum: 0}
        days_computed: {type: integer, minimum: 0}
        events_read: {type: integer, minimum: 0}
        bytes_read: {type: integer, minimum: 0, description: The size of the master files that it opened.}
        bytes_written: {type: integer, minimum: 0}
        duration_ms: {type: integer}
        attempt: {type: integer, minimum: 0}
        error: {type: string, description: Why it failed.}
    Snapshot:
      type: object
      additionalProperties: false
      required: [number, created_at, run, master_version, cut, events, days, views, view_bytes]
      properties:
        number: {type: integer, minimum: 0}
        created_at: {type: string, format: date-time}
        run: {type: string}
        master_version: {type: integer}
        cut: {oneOf: [{$ref: "#/components/schemas/Cut"}, {type: "null"}]}
        events: {type: integer, minimum: 0}
        days: {type: integer, minimum: 0}
        views: {type: array, items: {type: string}}
        view_bytes: {type: integer, minimum: 0}
    Reject:
      type: object
      additionalProperties: false
      required: [number, received_at, position, line, reason, raw, replayed]
      properties:
        number: {type: integer, minimum: 0}
        received_at: {type: string, format: date-time}
        position: {type: string, description: "In the log: `epoch/partition/offset`."}
        line: {type: integer, minimum: 0}
        field: {type: string}
        reason: {type: string}
        raw: {type: string}
        raw_base64: {type: string, contentEncoding: base64, description: The exact bytes where they are not UTF-8.}
        replayed: {type: boolean}
    Tidied:
      type: object
      additionalProperties: false
      required: [files_compacted, files_written, files_expired, snapshots_deleted, files_deleted, bytes_freed]
      properties:
        files_compacted: {type: integer, minimum: 0}
        files_written: {type: integer, minimum: 0}
        files_expired: {type: integer, minimum: 0}
        snapshots_deleted: {type: integer, minimum: 0}
        files_deleted: {type: integer, minimum: 0}
        bytes_freed: {type: integer, minimum: 0}
