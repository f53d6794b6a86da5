paths:
  /v1/datasets/{name}/events:
    parameters: [{$ref: "#/components/parameters/Dataset"}]
    post:
      operationId: sendEvents
      tags: [Events]
      summary: Send events
      description: |
        A 200 means that the events are durable, and that every query begun from then on counts them.
        After a 503 they may or may not be stored: send them again with the same key.
        A JSON body takes no URL parameter but `on_error`.
      x-parameters-from: EventOptions
      parameters:
        - name: Idempotency-Key
          in: header
          description: For 24 hours, this key gets the first reply again, or 422 with another body.
          schema: {type: string, maxLength: 255}
        - {name: Content-Encoding, in: header, description: How the body is compressed., schema: {type: string, enum: [gzip, zstd, identity]}}
      requestBody:
        description: Up to 128 MiB, decompressed.
        required: true
        content:
          application/json:
            schema: {oneOf: [{type: object}, {type: array, items: {type: object}}]}
            example: [{at: "2026-03-02T10:15:00Z", action: order, amount: 12.5, geo: {country: DE}}]
          application/x-ndjson: {schema: {type: string}}
          text/csv: {schema: {type: string}}
          text/tab-separated-values: {schema: {type: string}}
      responses:
        "200":
          description: The events are stored.
          content: {application/json: {schema: {$ref: "#/components/schemas/Receipt"}}}
        "400": {$ref: "#/components/responses/Invalid"}
        "404": {$ref: "#/components/responses/NotFound"}
        "408": {$ref: "#/components/responses/TooSlow"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "415": {$ref: "#/components/responses/UnknownEncoding"}
        "422": {$ref: "#/components/responses/Unprocessable"}
  /v1/datasets/{name}/accept-loss:
    parameters: [{$ref: "#/components/parameters/Dataset"}]
    post:
      operationId: acceptLoss
      tags: [Events]
      summary: Accept that offsets left Kafka unarchived, so that queries answer again
      responses:
        "200":
          description: The loss is accepted.
          content: {application/json: {schema: {$ref: "#/components/schemas/AcceptedLoss"}}}
        "404": {$ref: "#/components/responses/NotFound"}
  /v1/datasets/{name}/loads:
    parameters: [{$ref: "#/components/parameters/Dataset"}]
    get:
      operationId: listLoads
      tags: [Loads]
      summary: List the loads
      parameters:
        - {name: prefix, in: query, description: Only those whose ids start so., schema: {type: string}}
      responses:
        "200":
          description: The dataset's loads.
          content: {application/json: {schema: {$ref: "#/components/schemas/Loads"}}}
        "400": {$ref: "#/components/responses/Invalid"}
        "404": {$ref: "#/components/responses/NotFound"}
    post:
      operationId: commitLoads
      tags: [Loads]
      summary: Commit held loads in one step
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/Commit"}}}
      responses:
        "200":
          description: Queries show them.
          content: {application/json: {schema: {$ref: "#/components/schemas/Committed"}}}
        "400": {$ref: "#/components/responses/Invalid"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
        "413": {$ref: "#/components/responses/TooLarge"}
  /v1/datasets/{name}/loads/{id}:
    parameters:
      - {$ref: "#/components/parameters/Dataset"}
      - name: id
        in: path
        required: true
        description: The id alone tells loads apart.
        schema: {type: string, pattern: "^[A-Za-z0-9_-][A-Za-z0-9._-]{0,127}$"}
        example: shop-2026-03
    put:
      operationId: putLoad
      tags: [Loads]
      summary: Load a file, whole or not at all
      description: Sent again, a loaded one adds nothing, and an interrupted one is resumed.
      x-parameters-from: LoadOptions
      requestBody:
        description: CSV, TSV, JSON, NDJSON or Parquet of any size, which may be compressed.
        required: true
        content: &file
          application/octet-stream:
            schema: {type: string, format: binary}
            example: "at,action,amount\n2026-03-02T10:15:00Z,order,12.50\n"
      responses:
        "200":
          description: The load.
          content: {application/json: {schema: {$ref: "#/components/schemas/Load"}}}
        "400": {$ref: "#/components/responses/Invalid"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
    get:
      operationId: getLoad
      tags: [Loads]
      summary: Read a load
      responses:
        "200":
          description: The load.
          content: {application/json: {schema: {$ref: "#/components/schemas/Load"}}}
        "400": {$ref: "#/components/responses/Invalid"}
        "404": {$ref: "#/components/responses/NotFound"}
    delete:
      operationId: undoLoad
      tags: [Loads]
      summary: Undo a load, or drop an unfinished one
      responses:
        "200":
          description: Queries no longer show it.
          content: {application/json: {schema: {$ref: "#/components/schemas/Load"}}}
        "400": {$ref: "#/components/responses/Invalid"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
  /v1/config/propose:
    post:
      operationId: proposeConfig
      tags: [Configuration]
      summary: Propose a configuration for a sample of events
      x-parameters-from: ProposalOptions
      requestBody: {description: A file of up to 32 MiB., required: true, content: *file}
      responses:
        "200":
          description: Nothing has changed.
          content: {application/json: {schema: {$ref: "#/components/schemas/Proposal"}}}
        "400": {$ref: "#/components/responses/Invalid"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "504": {$ref: "#/components/responses/Timeout"}
  /v1/config/check:
    post:
      operationId: checkConfig
      tags: [Configuration]
      summary: Check a configuration, and try it on samples
      description: It changes nothing, and never reads the server's files or environment.
      x-parameters-from: CheckOptions
      requestBody:
        description: Up to 32 MiB.
        required: true
        content:
          application/yaml:
            schema: {type: object}
            example: {datasets: {shop: {time: at, fields: {action: string}}}}
          multipart/form-data:
            schema:
              type: object
              additionalProperties: false
              required: [config]
              properties:
                config: {type: string, description: The YAML.}
                sample: {type: array, items: {type: string, format: binary}}
              patternProperties:
                "^lookup\\.": {type: string, description: A lookup's file.}
                "^env\\.": {type: string, description: A variable's value.}
      responses:
        "200":
          description: The configuration is valid.
          content: {application/json: {schema: {$ref: "#/components/schemas/CheckReport"}}}
        "400": {$ref: "#/components/responses/Invalid"}
        "404": {$ref: "#/components/responses/NotFound"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "504": {$ref: "#/components/responses/Timeout"}

components:
  schemas:
    EventOptions:
      type: object
      additionalProperties: false
      properties:
        on_error: &on_error {type: string, enum: [fail, skip], description: "With `skip`, bad events go to the rejects. Otherwise one gives 400, and nothing is stored."}
        <<:
          - &columns
            map: {type: array, items: {type: string}, x-in-url: repeated, description: Each is `FIELD=COLUMN`.}
            missing: {type: array, items: {type: string}, x-in-url: repeated, description: Fields that the file may lack.}
          - &text
            time_format: {type: string, description: How times are written.}
            delimiter: {type: string, description: "One ASCII character, or `tab`."}
            decimal: {type: string, enum: [point, comma], description: The mark before the decimals.}
            encoding: {type: string, description: "A WHATWG name, such as `windows-1252`."}
    LoadOptions:
      type: object
      additionalProperties: false
      properties:
        file: &name {type: string, description: The file's name.}
        format: &format {type: string, enum: [csv, tsv, json, ndjson, parquet], description: By default the content tells.}
        on_error: *on_error
        dry_run: {type: boolean, description: "Read all of it, and store nothing."}
        backfill: {type: boolean, description: "Pass the speed layer by: a batch run shows the events."}
        hold: {type: boolean, description: Stage it for a commit.}
        first_row: {type: integer, minimum: 0, description: "Append: the body's rows are the load's from this one on."}
        skipped_lines: {type: integer, minimum: 0, description: "With `first_row`: the file's lines that are left out before the body's rows, so that messages and rejects have the file's lines."}
        decimals_seen: {type: string, description: "With `first_row`: a digit for each CSV column, whose earlier rows have shown no decimal mark (0), points (1), commas (2) or both (3)."}
        timezone: {type: string, description: "The IANA zone of times without an offset, in place of the dataset's."}
        <<: [*columns, *text]
    ProposalOptions:
      type: object
      additionalProperties: false
      properties:
        file: *name
        format: *format
        dataset: {type: string, description: The name to give the dataset.}
        time: {type: string, description: The field with the events' time.}
        timezone: {type: string, description: Of times without an offset.}
        <<: *text
    CheckOptions:
      type: object
      additionalProperties: false
      properties:
        format: *format
        dataset: {type: string, description: The one that the samples belong to.}
        limit: {type: integer, description: The most rows to show of each view.}
        <<: [*columns, *text]
    Receipt:
      type: object
      additionalProperties: false
      required: [accepted, rejected]
      properties:
        accepted: {type: integer, minimum: 0}
        rejected: {type: integer, minimum: 0}
      examples: [{accepted: 1000, rejected: 0}]
    AcceptedLoss:
      type: object
      additionalProperties: false
      required: [accepted_offsets]
      properties:
        accepted_offsets: {type: integer, minimum: 0}
    Commit:
      type: object
      additionalProperties: false
      required: [loads]
      properties:
        loads: {type: array, items: {type: string}, minItems: 1, description: The ids of held loads.}
        backfill: {type: boolean, description: Pass the speed layer by.}
        replace: {$ref: "#/components/schemas/NewRule", description: The events that stop counting in the same step.}
      examples:
        - {loads: [shop-2026-03], replace: {from: "2026-03-01", to: "2026-04-01"}}
    Committed:
      type: object
      additionalProperties: false
      required: [loads, rule]
      properties:
        loads: {type: array, items: {$ref: "#/components/schemas/Load"}}
        rule: {oneOf: [{$ref: "#/components/schemas/Rule"}, {type: "null"}]}
    Loads:
      type: object
      additionalProperties: false
      required: [loads]
      properties:
        loads: {type: array, items: {$ref: "#/components/schemas/Load"}}
    Load:
      type: object
      additionalProperties: false
      required: [id, file, state, rows, accepted, rejected, first_event_at, last_event_at, started_at, backfill, repeated, read, resumed_at]
      properties:
        id: {type: string}
        file: {type: string}
        state: {type: string, enum: [staging, staged, loaded, undone, checked], description: A dry run gives `checked`.}
        rows: {type: integer, minimum: 0}
        accepted: {type: integer, minimum: 0}
        rejected: {type: integer, minimum: 0}
        first_event_at: {type: [string, "null"], format: date-time}
        last_event_at: {type: [string, "null"], format: date-time}
        started_at: {type: string, format: date-time}
        loaded_at: {type: string, format: date-time}
        options: {type: string, description: "Those that it was read with, as in a URL."}
        backfill: {type: boolean, description: A batch run showed it.}
        repeated: {type: boolean, description: This call added nothing.}
        read: {type: integer, minimum: 0, description: The rows in this call's body.}
        resumed_at: {type: integer, minimum: 0, description: The rows that this call passed over.}
        rule: {type: string, description: The rule that excludes what it replaces.}
        notes: {type: array, items: {type: string}}
