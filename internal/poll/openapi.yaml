paths:
  /-/sources/{name}/devices:
    parameters:
      - $ref: "#/components/parameters/SourceName"
    get:
      operationId: listDevices
      summary: How a source's devices stand, in order of name
      parameters:
        - {name: search, in: query, description: "Text that the name holds, in any letter case.", schema: {type: string}}
        - {name: after, in: query, description: The last name of the page before., schema: {type: string}}
        - {name: limit, in: query, schema: {type: integer, default: 1000, minimum: 1}}
      responses:
        "200":
          description: A page of devices, and how many match in all.
          content:
            application/json:
              schema:
                type: object
                required: [total, devices]
                properties:
                  total: {type: integer}
                  devices: {type: array, items: {$ref: "#/components/schemas/DeviceStatus"}}
  /-/sources/{name}/aside:
    parameters:
      - $ref: "#/components/parameters/SourceName"
    get:
      operationId: listSourceAside
      summary: Rows that could not be stored, each with the cause
      parameters:
        - {name: limit, in: query, schema: {type: integer, default: 100, minimum: 1}}
      responses:
        "200":
          description: The rows.
          content:
            application/json:
              schema:
                type: array
                items:
                  type: object
                  required: [device, cause, at]
                  properties:
                    device: {type: string}
                    cause: {type: string}
                    at: {type: string, format: date-time}
                    row: {description: The row as it was received., nullable: true}
                    reading: {type: object, description: "The time and key, if the row was understood but is too large."}
    delete:
      operationId: dropSourceAside
      summary: Forget the rows set aside
      responses:
        "200": {$ref: "#/components/responses/SourceRowCount"}
  /-/sources/{name}/aside/retry:
    parameters:
      - $ref: "#/components/parameters/SourceName"
    post:
      operationId: retrySourceAside
      summary: Read the rows set aside again, and store those that now give a reading
      responses:
        "200": {$ref: "#/components/responses/SourceRowCount"}
components:
  parameters:
    SourceName: {name: name, in: path, required: true, schema: {type: string}}
  responses:
    SourceRowCount:
      description: How many rows are no longer aside.
      content:
        application/json:
          schema: {type: object, required: [rows], properties: {rows: {type: integer}}}
  schemas:
    DeviceStatus:
      type: object
      required: [device, why, priority, gaps, backlog]
      properties:
        device: {type: string, description: Empty for a source without a device list.}
        newest: {type: string, format: date-time, description: When its newest reading was measured.}
        lastQuery: {type: string, format: date-time}
        nextQuery: {type: string, format: date-time}
        why: {type: string, description: The reason for the time of the next query.}
        period: {type: number, description: The learned seconds between readings.}
        cadence: {type: number, description: The learned seconds between uploads.}
        maxLag: {type: number, description: The most seconds between two live queries.}
        priority: {type: string}
        gaps: {type: integer, description: Gaps that are still being looked at.}
        backlog: {type: number, description: Seconds of history yet to be fetched.}
        failure:
          type: object
          description: Present while its queries fail.
          properties:
            error: {type: string}
            lane: {type: string, enum: [live, history]}
            since: {type: string, format: date-time}
            at: {type: string, format: date-time}
