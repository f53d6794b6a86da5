paths:
  /v1/alerts:
    get:
      operationId: listAlerts
      tags: [Alerts]
      summary: List the alerts
      responses:
        "200":
          description: Those of the configuration.
          content: {application/json: {schema: {$ref: "#/components/schemas/Alerts"}}}
  /v1/alerts/{name}:
    parameters:
      - {name: name, in: path, required: true, description: An alert., schema: {type: string, minLength: 1}}
    get:
      operationId: getAlert
      tags: [Alerts]
      summary: Read an alert
      responses:
        "200":
          description: The alert.
          content: {application/json: {schema: {$ref: "#/components/schemas/Alert"}}}
        "404": {$ref: "#/components/responses/NotFound"}

components:
  schemas:
    Alerts:
      type: object
      additionalProperties: false
      required: [alerts]
      properties:
        alerts: {type: array, items: {$ref: "#/components/schemas/Alert"}}
    Alert:
      type: object
      additionalProperties: false
      required: [name, kind, dataset, condition, notify, state, undelivered, firing, history]
      properties:
        name: {type: string}
        kind: {type: string, enum: [window, quiet, volume, rejects, runs]}
        description: {type: string}
        dataset: {type: string}
        view: {type: string}
        condition: {type: string, description: As a sentence.}
        notify: {type: array, items: {type: string}, description: The names of its receivers.}
        state: {type: string, enum: [ok, firing, unknown]}
        checked_at: {type: string, format: date-time}
        error: {type: string, description: Why the last check failed.}
        undelivered: {type: integer, minimum: 0, description: Notices that wait to be delivered.}
        delivery_error: {type: string}
        firing: {type: array, items: {$ref: "#/components/schemas/Firing"}}
        history: {type: array, items: {$ref: "#/components/schemas/AlertNotice"}, description: "The last 100, newest first."}
    Firing:
      type: object
      additionalProperties: false
      required: [group, values, since]
      properties:
        group: {$ref: "#/components/schemas/Row"}
        values: {$ref: "#/components/schemas/Row"}
        since: {type: string, format: date-time}
      examples:
        - {group: {page: /checkout}, values: {error_pct: 12.5}, since: "2026-03-02T10:15:00Z"}
    AlertNotice:
      type: object
      additionalProperties: false
      required: [id, alert, state, group, values, at]
      properties:
        id: {type: string}
        alert: {type: string}
        state: {type: string, enum: [firing, resolved]}
        group: {$ref: "#/components/schemas/Row"}
        values: {$ref: "#/components/schemas/Row"}
        at: {type: string, format: date-time}
