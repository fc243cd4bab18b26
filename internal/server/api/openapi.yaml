paths:
  /-/healthy:
    get:
      operationId: getHealth
      summary: Whether the process serves requests
      responses:
        "200":
          description: It does.
          content:
            application/json:
              schema:
                type: object
                required: [healthy]
                properties: {healthy: {type: boolean}}
  /-/openapi.json:
    get:
      operationId: getOpenAPI
      summary: This document
      responses:
        "200":
          description: The document.
          content: {application/json: {schema: {type: object}}}
  /-/collections:
    get:
      operationId: listCollections
      summary: The collections that the token reaches
      responses:
        "200":
          description: The collections that exist, by name.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [collections]
                properties:
                  collections:
                    type: array
                    items:
                      type: object
                      additionalProperties: false
                      required: [name, read, write]
                      properties:
                        name: {type: string}
                        read: {$ref: "#/components/schemas/Prefixes"}
                        write: {$ref: "#/components/schemas/Prefixes"}
  /{collection}/transactions:
    parameters:
      - $ref: "#/components/parameters/collection"
    get:
      operationId: getLog
      summary: The latest change of each record, in the order in which this node stored them
      parameters:
        - name: earliest
          in: query
          description: Only changes that this node stored at or after this time.
          schema: {type: string, format: date-time}
        - name: after
          in: query
          description: The cursor of an earlier page.
          schema: {type: string}
        - name: wait
          in: query
          description: How long to wait for a change if there is none, in seconds or as in 30s; at most 5m.
          schema: {type: string}
        - $ref: "#/components/parameters/prefix"
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/include"
      responses:
        "200": {$ref: "#/components/responses/Page"}
    put:
      operationId: putLog
      summary: Apply changes, all or none
      parameters:
        - name: Prefer
          in: header
          description: respond-async queues the changes and answers 202.
          schema: {type: string}
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [entries]
              properties:
                entries:
                  type: array
                  maxItems: 100000
                  items: {$ref: "#/components/schemas/Change"}
      responses:
        "200": {$ref: "#/components/responses/Applied"}
        "202": {$ref: "#/components/responses/Queued"}
        "409": {$ref: "#/components/responses/Problem"}
  /{collection}/transactions/{job}:
    parameters:
      - $ref: "#/components/parameters/collection"
      - {name: job, in: path, required: true, schema: {type: string}}
    get:
      operationId: getOutcome
      summary: 202 while the changes are queued, then what the PUT would have answered
      responses:
        "200": {$ref: "#/components/responses/Applied"}
        "202": {$ref: "#/components/responses/Queued"}
        "409": {$ref: "#/components/responses/Problem"}
  /{collection}/records:
    parameters:
      - $ref: "#/components/parameters/collection"
    get:
      operationId: listRecords
      summary: Live records, by id
      parameters:
        - $ref: "#/components/parameters/prefix"
        - $ref: "#/components/parameters/from"
        - $ref: "#/components/parameters/to"
        - $ref: "#/components/parameters/afterId"
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/include"
      responses:
        "200": {$ref: "#/components/responses/Page"}
  /{collection}/records/{id}:
    description: >-
      The id is percent-encoded, and its slashes may stay as they are. Browsers and proxies rewrite empty, . and ..
      segments, so an id with one goes in the query, as in /{collection}/records/?id=.. An itemURI has the right form.
    parameters:
      - $ref: "#/components/parameters/collection"
      - {name: id, in: path, required: true, schema: {type: string}}
      - {name: If-Match, in: header, schema: {type: string}}
      - {name: If-None-Match, in: header, schema: {type: string}}
    get:
      operationId: getRecord
      summary: A record's data, byte for byte
      responses:
        "200":
          description: The data.
          headers: {ETag: {$ref: "#/components/headers/ETag"}}
          content: {application/json: {schema: {type: object}}}
        "304": {description: The record matches If-None-Match.}
        "404": {$ref: "#/components/responses/Problem"}
        "412": {$ref: "#/components/responses/Problem"}
    put:
      operationId: putRecord
      summary: Create or replace a record
      requestBody:
        required: true
        content: {application/json: {schema: {type: object}}}
      responses:
        "200": {$ref: "#/components/responses/Stored"}
        "201": {$ref: "#/components/responses/Stored"}
        "412": {$ref: "#/components/responses/Problem"}
    delete:
      operationId: deleteRecord
      summary: Delete a record
      responses:
        "204": {description: The record is gone.}
        "412": {$ref: "#/components/responses/Problem"}
  /{collection}/conflicts:
    parameters:
      - $ref: "#/components/parameters/collection"
    get:
      operationId: listConflicts
      summary: Records with concurrent versions that differ, by id
      parameters:
        - name: all
          in: query
          description: Also the losing versions that a later write displaced.
          schema: {type: boolean}
        - $ref: "#/components/parameters/prefix"
        - $ref: "#/components/parameters/afterId"
        - $ref: "#/components/parameters/limit"
      responses:
        "200":
          description: One page.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [conflicts, cursor, more]
                properties:
                  conflicts: {type: array, items: {$ref: "#/components/schemas/Conflict"}}
                  cursor: {type: string}
                  more: {type: boolean}
  /{collection}/resolve:
    parameters:
      - $ref: "#/components/parameters/collection"
    post:
      operationId: resolveConflict
      summary: Supersede every version of a record; needs leave to read it as well
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              description: At most one of keep, data and deleted. With none, the shown version stays.
              required: [id]
              properties:
                id: {type: string}
                keep: {type: string, description: The fingerprint of the version to keep.}
                data: {type: object}
                deleted: {type: boolean}
                seen: {type: string, description: The state that the listing gave. If it has changed the answer is 409.}
      responses:
        "200": {$ref: "#/components/responses/Stored"}
        "404": {$ref: "#/components/responses/Problem"}
        "409": {$ref: "#/components/responses/Problem"}

components:
  securitySchemes:
    token: {type: http, scheme: bearer}
  headers:
    ETag: {description: "The fingerprint, in quotes.", required: true, schema: {type: string}}
  parameters:
    collection:
      {name: collection, in: path, required: true, schema: {type: string, pattern: "^[a-z0-9][a-z0-9_-]*$"}}
    prefix: {name: prefix, in: query, description: Only ids that start with these bytes., schema: {type: string}}
    from: {name: from, in: query, description: Only ids from this one on., schema: {type: string}}
    to: {name: to, in: query, description: Only ids before this one., schema: {type: string}}
    afterId: {name: after, in: query, description: The cursor of an earlier page., schema: {type: string}}
    limit:
      name: limit
      in: query
      description: The most entries in a page. More than 10000 counts as 10000.
      schema: {type: integer, minimum: 1, default: 1000}
    include: {name: include, in: query, description: Adds each record's data., schema: {type: string, enum: [data]}}
  responses:
    Problem:
      description: What went wrong (RFC 9457).
      content:
        application/problem+json:
          schema:
            type: object
            additionalProperties: false
            required: [status, title]
            properties:
              status: {type: integer}
              title: {type: string}
              detail: {type: string}
              conflicts: {type: array, description: The ids whose base is stale., items: {type: string}}
    Page:
      description: One page.
      content:
        application/json:
          schema:
            type: object
            additionalProperties: false
            required: [entries, cursor, more]
            properties:
              entries: {type: array, items: {$ref: "#/components/schemas/Entry"}}
              cursor: {type: string, description: Pass it as after to go on.}
              more: {type: boolean}
              restarted:
                type: boolean
                description: The log began again because the node was restored or the scope has widened.
    Applied:
      description: Every change is durable.
      content:
        application/json:
          schema:
            type: object
            additionalProperties: false
            required: [written, unchanged]
            properties:
              written: {type: integer}
              unchanged: {type: integer, description: Entries that the node already held.}
    Queued:
      description: The changes are durably queued.
      headers:
        Location: {description: Where the outcome will be., required: true, schema: {type: string}}
      content:
        application/json:
          schema:
            type: object
            additionalProperties: false
            required: [outcomeURI]
            properties: {outcomeURI: {type: string}}
    Stored:
      description: The record as it now stands.
      content: {application/json: {schema: {$ref: "#/components/schemas/Entry"}}}
  schemas:
    Prefixes:
      type: array
      description: The ids that start with any of these; "" means every id.
      items: {type: string}
    Fingerprint:
      type: string
      description: The SHA-1 of the compacted data; for a delete, that of no bytes.
      pattern: "^[0-9a-f]{40}$"
    Entry:
      type: object
      additionalProperties: false
      required: [itemId, updatedAt, fingerprint, itemURI, deleted, priority]
      properties:
        itemId: {type: string}
        updatedAt: {type: string, format: date-time}
        fingerprint: {$ref: "#/components/schemas/Fingerprint"}
        itemURI: {type: string}
        deleted: {type: boolean}
        priority: {type: integer, description: The priority of the node that wrote it.}
        conflict: {type: boolean, description: Present while a concurrent version differs.}
        data: {type: object}
    Change:
      type: object
      description: Has either data or deleted. The other fields of an Entry are ignored.
      required: [itemId]
      properties:
        itemId: {type: string}
        data: {type: object, nullable: true}
        deleted: {type: boolean, nullable: true}
        base: {type: string, nullable: true, description: The fingerprint that this replaces; none for a new record.}
        updatedAt: {type: string, format: date-time, nullable: true}
    Conflict:
      type: object
      additionalProperties: false
      required: [id, state, versions]
      properties:
        id: {type: string}
        state: {type: string, description: Changes whenever the versions do.}
        versions:
          type: array
          items:
            type: object
            additionalProperties: false
            required: [status, updatedAt, writer, priority, fingerprint, deleted]
            properties:
              status: {type: string, enum: [shown, losing, displaced]}
              updatedAt: {type: string, format: date-time}
              writer: {type: string}
              priority: {type: integer}
              fingerprint: {$ref: "#/components/schemas/Fingerprint"}
              deleted: {type: boolean}
              data: {type: object}
