paths:
  /v1/config/plan:
    get:
      operationId: getPlan
      tags: [Configuration]
      summary: Learn what a reload would do
      x-parameters-from: Reload
      responses:
        "200":
          description: Nothing has changed.
          content: {application/json: {schema: {$ref: "#/components/schemas/Plan"}}}
        "400": {$ref: "#/components/responses/Invalid"}
        "409": {$ref: "#/components/responses/Conflict"}
        "422": {$ref: "#/components/responses/Unprocessable"}
  /v1/config/reload:
    post:
      operationId: reload
      tags: [Configuration]
      summary: Reload the server's configuration file
      x-parameters-from: Reload
      responses:
        "200":
          description: Queries use the new configuration.
          content: {application/json: {schema: {$ref: "#/components/schemas/Plan"}}}
        "400": {$ref: "#/components/responses/Invalid"}
        "409": {$ref: "#/components/responses/Conflict"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "422": {$ref: "#/components/responses/Unprocessable"}

components:
  schemas:
    Reload:
      type: object
      additionalProperties: false
      properties:
        plan: {type: string, description: "The id of a plan. If the files no longer give that one, the reply is 409."}
    Plan:
      type: object
      additionalProperties: false
      required: [id, file, changes, recomputes, warnings, applied]
      properties:
        id: {type: string, description: A hash of the settings and the lookups' files.}
        file: {type: string}
        changes:
          type: array
          items:
            type: object
            additionalProperties: false
            required: [action, kind, name]
            properties:
              action: {type: string, enum: [added, changed, removed]}
              kind: {type: string, enum: [dataset, field, view, lookup, schedule, retention, limit, order, alert, target, token]}
              name: {type: string}
              detail: {type: string}
        recomputes:
          type: array
          items:
            type: object
            additionalProperties: false
            required: [dataset, views, days, events, bytes, estimated_seconds]
            properties:
              dataset: {type: string}
              views: {type: array, items: {type: string}}
              days: {type: integer, minimum: 0}
              events: {type: integer, minimum: 0}
              bytes: {type: integer, minimum: 0}
              estimated_seconds: {type: [number, "null"]}
        warnings: {type: array, items: {type: string}, description: What would be lost or missing.}
        topics:
          type: array
          description: With Kafka, one for each dataset.
          items:
            type: object
            additionalProperties: false
            required: [dataset, topic, start]
            properties:
              dataset: {type: string}
              topic: {type: string}
              start: {type: string}
        applied: {type: boolean}
    Proposal:
      type: object
      additionalProperties: false
      required: [config, dataset, view, dimensions, accepted, rejected, notes]
      properties:
        config: {type: string, description: The YAML.}
        dataset: {type: string}
        view: {type: string}
        dimensions: {type: array, items: {type: string}}
        accepted: {type: integer, minimum: 0}
        rejected: {type: integer, minimum: 0}
        notes: {type: array, items: {type: string}, description: Choices to confirm.}
    CheckReport:
      type: object
      additionalProperties: false
      required: [datasets, views]
      properties:
        datasets: {type: array, items: {type: string}}
        views: {type: array, items: {type: string}}
        sample: {$ref: "#/components/schemas/SampleReport"}
        notes: {type: array, items: {type: string}}
    SampleReport:
      type: object
      additionalProperties: false
      required: [dataset, accepted, rejected, duplicates, first_event_at, last_event_at, rejects, always_null, undeclared, views]
      properties:
        dataset: {type: string}
        accepted: {type: integer, minimum: 0}
        rejected: {type: integer, minimum: 0}
        duplicates: {type: integer, minimum: 0}
        first_event_at: {type: [string, "null"], format: date-time}
        last_event_at: {type: [string, "null"], format: date-time}
        rejects:
          type: array
          description: The first ones.
          items:
            type: object
            additionalProperties: false
            required: [line, reason]
            properties:
              file: {type: string}
              line: {type: integer, minimum: 0}
              field: {type: string}
              reason: {type: string}
        always_null:
          type: array
          items:
            type: object
            additionalProperties: false
            required: [name, path]
            properties:
              name: {type: string}
              path: {type: string}
              nearest_key: {type: string, description: An undeclared key that may have been meant.}
        undeclared:
          type: array
          items:
            type: object
            additionalProperties: false
            required: [path, events]
            properties:
              path: {type: string}
              events: {type: integer, minimum: 0}
        views:
          type: array
          items:
            type: object
            additionalProperties: false
            required: [name, columns, rows, total_rows]
            properties:
              name: {type: string}
              columns: {type: array, items: {$ref: "#/components/schemas/Column"}}
              rows: {type: array, items: {$ref: "#/components/schemas/Row"}}
              total_rows: {type: integer, minimum: 0}
              total: {$ref: "#/components/schemas/Row", description: The metrics over all events.}
              error: {type: string, description: Why it has no rows.}
        notes: {type: array, items: {type: string}}
