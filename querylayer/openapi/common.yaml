openapi: 3.1.0
info:
  title: Millrace
  version: "1"
  summary: Real-time analytics over events.
  description: |
    Send events to a dataset, and query its views or run SQL. The examples fit `millrace demo`.

    - An error is an RFC 9457 problem document, whose `detail` names the cause and the remedy.
    - An unknown key is an error, and a null or an empty text is as if left out.
    - The keys of a JSON body, other than events, may also be given in the URL.
    - Integers and decimals are JSON numbers, digit for digit, and may not fit a double.
    - Where roles run apart, events go to the ingest role, and all else to the query role.
servers:
  - url: /
security:
  - token: []
tags:
  - {name: Events, description: Sending events.}
  - {name: Queries, description: "Views, SQL and live answers."}
  - {name: Alerts, description: The state of the configured alerts.}
  - {name: Catalog, description: Datasets and views.}
  - {name: Runs, description: Batch runs and what they leave.}
  - {name: Loads, description: Files that are loaded whole.}
  - {name: Repair, description: Changing and auditing history.}
  - {name: Configuration, description: "Proposing, checking and reloading it."}
  - {name: Server, description: "Probes, metrics and this document."}

x-common-responses:
  "401": {$ref: "#/components/responses/NoToken"}
  "403": {$ref: "#/components/responses/Forbidden"}
  "429": {$ref: "#/components/responses/TooMany"}
  "500": {$ref: "#/components/responses/Fault"}
  "503": {$ref: "#/components/responses/Unavailable"}

paths:
  /healthz:
    get:
      operationId: getHealth
      tags: [Server]
      summary: Learn whether the process serves
      security: []
      responses:
        "200":
          description: It does.
          content: {application/json: {schema: {$ref: "#/components/schemas/Probe"}}}
        "403": {$ref: "#/components/responses/Forbidden"}
  /readyz:
    get:
      operationId: getReadiness
      tags: [Server]
      summary: Learn whether its layers can answer
      description: A 503 names its cause only to a request with the token.
      security: [{}, {token: []}]
      responses:
        "200":
          description: They can.
          content: {application/json: {schema: {$ref: "#/components/schemas/Probe"}}}
        "403": {$ref: "#/components/responses/Forbidden"}
        "503": {$ref: "#/components/responses/Unavailable"}
  /metrics:
    get:
      operationId: getMetrics
      tags: [Server]
      summary: Read the Prometheus metrics
      responses:
        "200":
          description: The metrics of this process.
          content: {text/plain: {schema: {type: string}}}
  /openapi.json:
    get:
      operationId: getOpenAPI
      tags: [Server]
      summary: Read this document
      security: []
      responses:
        "200":
          description: An OpenAPI 3.1 document.
          content: {application/json: {schema: {type: object, required: [openapi, info, paths]}}}
        "403": {$ref: "#/components/responses/Forbidden"}
        "503": {$ref: "#/components/responses/Unavailable"}

components:
  securitySchemes:
    token:
      type: http
      scheme: bearer
      description: The server's `MILLRACE_TOKEN` or `auth.token`, one of `auth.tokens`, or a JWT of `auth.jwt`. A server without one asks for none, and serves only loopback.
  parameters:
    Dataset: {name: name, in: path, required: true, description: A dataset., schema: {type: string, minLength: 1}, example: shop}
    View: {name: name, in: path, required: true, description: A view., schema: {type: string, minLength: 1}, example: sales}
  responses:
    Invalid:
      description: The request cannot succeed as it stands.
      content: &problem {application/problem+json: {schema: {$ref: "#/components/schemas/Problem"}}}
    NoToken:
      description: The request lacks the server's token.
      headers:
        WWW-Authenticate: {required: true, schema: {type: string, const: Bearer}}
      content: *problem
    Forbidden: {description: "The token lacks the scope, the dataset, the view or a claim, or a server without a token refuses this host name or this web page.", content: *problem}
    NotFound: {description: Something that the request names does not exist., content: *problem}
    TooSlow: {description: The body came too slowly., content: *problem}
    Conflict: {description: The present state does not allow it., content: *problem}
    Gone: {description: The snapshot is no longer kept., content: *problem}
    TooLarge: {description: The body or an event is too large., content: *problem}
    UnknownEncoding: {description: The Content-Encoding is not one of those listed., content: *problem}
    Unprocessable: {description: "The request is well formed, but was refused. Nothing has changed.", content: *problem}
    Fault: {description: "An awaited run failed, or the server met a fault of its own.", content: *problem}
    TooMany:
      description: The token, or the number of live queries, is at its limit.
      headers: &retry
        Retry-After: {required: true, description: In seconds., schema: {type: integer}}
      content: *problem
    Unavailable: {description: It may succeed later., headers: *retry, content: *problem}
    Timeout: {description: It took longer than `query.timeout`., content: *problem}
  schemas:
    Problem:
      type: object
      additionalProperties: false
      required: [type, title, status, detail]
      properties:
        type: {type: string, const: "about:blank"}
        title: {type: string}
        status: {type: integer, minimum: 400, maximum: 599}
        detail: {type: string, description: The cause and the remedy.}
        line: {type: integer, minimum: 0, description: "Of a bad event, or in SQL."}
        field: {type: string, description: Of a bad event.}
        position: {type: integer, minimum: 0, description: "In SQL: the character, counted from 1."}
      examples:
        - {type: "about:blank", title: Bad Request, status: 400, detail: "limit must be from 1 to 1000"}
    Probe:
      type: object
      additionalProperties: false
      required: [status]
      properties:
        status: {type: string, enum: [ok, ready]}
    Instant:
      description: RFC 3339, a date or a local time, epoch milliseconds, or a relative time such as `now-24h` or `now/d`.
      anyOf: [{type: string}, {type: integer}]
      examples: [now-7d/d]
    Cut:
      description: The next offset of the log, by `epoch/partition`.
      type: object
      additionalProperties: {type: integer, minimum: 0}
    Column:
      type: object
      additionalProperties: false
      required: [name, type]
      properties:
        name: {type: string}
        type: {type: string, examples: ["decimal(38,2)"]}
    Value:
      description: A time is a string in RFC 3339.
      type: [string, number, boolean, array, "null"]
      items: {type: [string, number, boolean, "null"]}
    Row:
      description: Values by the names of their columns.
      type: object
      additionalProperties: {$ref: "#/components/schemas/Value"}
