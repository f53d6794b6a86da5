paths:
  /v1/datasets/{name}/rules:
    parameters: [{$ref: "#/components/parameters/Dataset"}]
    post:
      operationId: addRule
      tags: [Repair]
      summary: Keep some events out of every answer
      description: Give at least one of `from`, `to` and `where`. The same rule twice is one.
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/NewRule"}}}
      responses:
        "200":
          description: Queries show its effect.
          content: {application/json: {schema: {$ref: "#/components/schemas/Rule"}}}
        "400": {$ref: "#/components/responses/Invalid"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
        "413": {$ref: "#/components/responses/TooLarge"}
    get:
      operationId: listRules
      tags: [Repair]
      summary: List the rules in force
      responses:
        "200":
          description: The rules.
          content: {application/json: {schema: {$ref: "#/components/schemas/Rules"}}}
        "400": {$ref: "#/components/responses/Invalid"}
        "404": {$ref: "#/components/responses/NotFound"}
  /v1/datasets/{name}/rules/{id}:
    parameters:
      - {$ref: "#/components/parameters/Dataset"}
      - {name: id, in: path, required: true, description: A rule's id., schema: {type: string, minLength: 1}}
    delete:
      operationId: withdrawRule
      tags: [Repair]
      summary: Withdraw a rule of the kind exclude
      responses:
        "200":
          description: Its events count again.
          content: {application/json: {schema: {$ref: "#/components/schemas/Rule"}}}
        "400": {$ref: "#/components/responses/Invalid"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
  /v1/datasets/{name}/rejects/replay:
    parameters: [{$ref: "#/components/parameters/Dataset"}]
    post:
      operationId: replayRejects
      tags: [Repair]
      summary: Read the rejects again by today's configuration
      requestBody:
        content: {application/json: {schema: {$ref: "#/components/schemas/Replay"}}}
      responses:
        "200":
          description: Those that now fit have become a load.
          content: {application/json: {schema: {$ref: "#/components/schemas/Replayed"}}}
        "400": {$ref: "#/components/responses/Invalid"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
        "413": {$ref: "#/components/responses/TooLarge"}
  /v1/datasets/{name}/erasures:
    parameters: [{$ref: "#/components/parameters/Dataset"}]
    post:
      operationId: erase
      tags: [Repair]
      summary: Erase a person's events for good
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/NewErasure"}}}
      responses:
        "200":
          description: What was done, and what remains.
          content: {application/json: {schema: {$ref: "#/components/schemas/Erasure"}}}
        "400": {$ref: "#/components/responses/Invalid"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
        "413": {$ref: "#/components/responses/TooLarge"}
    get:
      operationId: listErasures
      tags: [Repair]
      summary: List the reports of erasures, newest first
      responses:
        "200":
          description: The reports.
          content: {application/json: {schema: {$ref: "#/components/schemas/Erasures"}}}
        "400": {$ref: "#/components/responses/Invalid"}
        "404": {$ref: "#/components/responses/NotFound"}
  /v1/datasets/{name}/diff:
    parameters: [{$ref: "#/components/parameters/Dataset"}]
    get:
      operationId: diffSnapshots
      tags: [Repair]
      summary: Compare two snapshots
      parameters:
        - {name: from, in: query, required: true, description: A snapshot's number or a time., schema: {type: string}, example: "1"}
        - {name: to, in: query, description: Likewise. The default is the newest., schema: {type: string}}
      responses:
        "200":
          description: What differs.
          content: {application/json: {schema: {$ref: "#/components/schemas/Diff"}}}
        "400": {$ref: "#/components/responses/Invalid"}
        "404": {$ref: "#/components/responses/NotFound"}
        "410": {$ref: "#/components/responses/Gone"}
  /v1/datasets/{name}/verify:
    parameters: [{$ref: "#/components/parameters/Dataset"}]
    post:
      operationId: verify
      tags: [Repair]
      summary: Read every file, and compute the newest snapshot again
      requestBody:
        content: {application/json: {schema: {$ref: "#/components/schemas/Range"}}}
      responses:
        "200":
          description: The check has ended, with or without faults.
          content: {application/json: {schema: {$ref: "#/components/schemas/Verdict"}}}
        "400": {$ref: "#/components/responses/Invalid"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
        "413": {$ref: "#/components/responses/TooLarge"}

components:
  schemas:
    Range:
      type: object
      additionalProperties: false
      properties:
        from: {$ref: "#/components/schemas/Instant"}
        to: {$ref: "#/components/schemas/Instant"}
      examples: [{from: now-7d}]
    NewRule:
      type: object
      additionalProperties: false
      properties:
        from: {$ref: "#/components/schemas/Instant"}
        to: {$ref: "#/components/schemas/Instant"}
        where: {type: string, description: "A condition in SQL on the fields, without lookups or `now()`."}
        reason: {type: string}
        dry_run: {type: boolean, description: Only count.}
        keep_sealed: {type: boolean, description: Allow a rule that reaches sealed days.}
      examples: [{where: "visitor = 'probe'", reason: a monitor's visits}]
    Rules:
      type: object
      additionalProperties: false
      required: [rules]
      properties:
        rules: {type: array, items: {$ref: "#/components/schemas/Rule"}}
    Rule:
      type: object
      additionalProperties: false
      required: [id, kind, from, to, created_at, events]
      properties:
        id: {type: string}
        kind: {type: string, enum: [exclude, replace, undo]}
        from: {type: [string, "null"], format: date-time}
        to: {type: [string, "null"], format: date-time}
        where: {type: string}
        reason: {type: string}
        created_at: {type: string, format: date-time}
        events: {type: integer, minimum: 0, description: Those that it matched when it was made.}
        keep_sealed: {type: boolean}
        among: {$ref: "#/components/schemas/Cut", description: "Of a replacement: the events that were there by then."}
        loads: {type: array, items: {type: integer}, description: The numbers of the loads that it belongs to.}
    Replay:
      type: object
      additionalProperties: false
      properties:
        time_format: {type: string, description: How the rejects' times are written.}
        dry_run: {type: boolean, description: Only count.}
      examples: [{dry_run: true}]
    Replayed:
      type: object
      additionalProperties: false
      required: [replayed, still_rejected, load]
      properties:
        replayed: {type: integer, minimum: 0}
        still_rejected: {type: integer, minimum: 0}
        load: {oneOf: [{$ref: "#/components/schemas/Load"}, {type: "null"}]}
    NewErasure:
      type: object
      additionalProperties: false
      required: [field, values]
      properties:
        id: {type: string, format: uuid, description: A call with the id of an earlier one gets its report.}
        field: {type: string, minLength: 1, description: A field or an expression.}
        values: {type: array, minItems: 1, maxItems: 10000, items: {type: string, minLength: 1}}
        reason: {type: string}
        dry_run: {type: boolean, description: Only count.}
      examples: [{field: visitor, values: [v17], reason: request 4411, dry_run: true}]
    Erasures:
      type: object
      additionalProperties: false
      required: [erasures]
      properties:
        erasures: {type: array, items: {$ref: "#/components/schemas/Erasure"}}
    Erasure:
      type: object
      additionalProperties: false
      required: [id, state, field, created_at, events, rejects, files_rewritten, snapshots_deleted, files_deleted, done, remains]
      properties:
        id: {type: string}
        state: {type: string, enum: [pending, done, checked], description: A dry run gives `checked`.}
        field: {type: string}
        reason: {type: string}
        created_at: {type: string, format: date-time}
        finished_at: {type: string, format: date-time}
        events: {type: integer, minimum: 0}
        rejects: {type: integer, minimum: 0}
        files_rewritten: {type: integer, minimum: 0}
        snapshots_deleted: {type: integer, minimum: 0}
        files_deleted: {type: integer, minimum: 0}
        done: {type: array, items: {type: string}}
        remains: {type: array, items: {type: string}, description: Where the person's data may still be.}
    Diff:
      type: object
      additionalProperties: false
      required: [from, to, views_added, views_removed, views_changed, rules_added, rules_withdrawn, days]
      properties:
        from: {$ref: "#/components/schemas/Snapshot"}
        to: {$ref: "#/components/schemas/Snapshot"}
        views_added: {type: array, items: {type: string}}
        views_removed: {type: array, items: {type: string}}
        views_changed: {type: array, items: {type: string}}
        rules_added: {type: array, items: {$ref: "#/components/schemas/Rule"}}
        rules_withdrawn: {type: array, items: {$ref: "#/components/schemas/Rule"}}
        days:
          type: array
          items:
            type: object
            additionalProperties: false
            required: [day, events_before, events_after]
            properties:
              day: {type: string}
              events_before: {type: integer, minimum: 0}
              events_after: {type: integer, minimum: 0}
    Verdict:
      type: object
      additionalProperties: false
      required: [snapshot, days, files, events, faults, unchecked]
      properties:
        snapshot: {type: integer, minimum: 0}
        days: {type: integer, minimum: 0}
        files: {type: integer, minimum: 0}
        events: {type: integer, minimum: 0}
        faults:
          type: array
          items:
            type: object
            additionalProperties: false
            required: [problem]
            properties:
              day: {type: string}
              view: {type: string}
              file: {type: string}
              problem: {type: string}
        unchecked: {type: array, items: {type: string}}
