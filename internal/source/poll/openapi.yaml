paths:
  /-/sources/{name}/devices:
    parameters:
      - $ref: "#/components/parameters/SourceName"
    get:
      operationId: listDevices
      summary: How a source's devices stand, in order of name
      parameters:
        - {name: search, in: query, description: "Text that the name holds, in any letter case.", schema: {type: string}}
        - {name: device, in: query, description: The whole name., schema: {type: string}}
        - {name: state, in: query, schema: {$ref: "#/components/schemas/DeviceState"}}
        - {name: after, in: query, description: The last name of the page before., schema: {type: string}}
        - {name: limit, in: query, schema: {type: integer, default: 1000, minimum: 1}}
      responses:
        "200":
          description: A page of devices, and how many match in all.
          content:
            application/json:
              schema:
                type: object
                required: [total, states, devices, more]
                properties:
                  total: {type: integer}
                  states: {type: object, description: How many would match in each state., additionalProperties: {type: integer}}
                  more: {type: boolean}
                  devices: {type: array, items: {$ref: "#/components/schemas/DeviceStatus"}}
  /-/sources/{name}/stored-devices:
    parameters:
      - $ref: "#/components/parameters/SourceName"
    get:
      operationId: listStoredDevices
      summary: The devices that have readings, whether or not the source lists them
      parameters:
        - {name: limit, in: query, schema: {type: integer, default: 1000, minimum: 1}}
      responses:
        "200":
          description: Their names.
          content: {application/json: {schema: {type: array, items: {type: string}}}}
  /-/sources/{name}/series:
    parameters:
      - $ref: "#/components/parameters/SourceName"
    get:
      operationId: getSeries
      summary: One number of a device's readings over time, thinned for a plot, with its gaps
      parameters:
        - {name: device, in: query, schema: {type: string}}
        - {name: field, in: query, description: One of fields; by default the first that is no id or time., schema: {type: string}}
        - {name: from, in: query, description: By default a day before to., schema: {type: string, format: date-time}}
        - {name: to, in: query, description: By default now., schema: {type: string, format: date-time}}
        - {name: limit, in: query, description: The most points., schema: {type: integer, default: 1000, minimum: 1}}
      responses:
        "200":
          description: The series. Its times are Unix milliseconds.
          content:
            application/json:
              schema:
                type: object
                required: [fields, field, readings, points, gaps, gapCount]
                properties:
                  fields: {type: array, items: {type: string}}
                  field: {type: string}
                  readings: {type: integer}
                  points:
                    description: "Pairs of time and value: all, or the lowest and the highest of each slice of time."
                    type: array
                    items: {type: array, items: {type: number}}
                  gaps: {type: array, description: "The 500 longest, as pairs of times.", items: {type: array, items: {type: integer}}}
                  gapCount: {type: integer}
                  last: {type: object, description: The data of the last reading.}
                  cutAt: {type: string, format: date-time, description: "Where the series ends, if the span has over 500,000 readings."}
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
                  required: [id, device, cause, at]
                  properties:
                    id: {type: string}
                    device: {type: string}
                    cause: {type: string}
                    at: {type: string, format: date-time}
                    row: {description: The row as it was received., nullable: true}
                    reading: {type: object, description: "The time and key, if the row was understood but is too large."}
    delete:
      operationId: dropSourceAside
      summary: Forget the rows set aside
      parameters:
        - $ref: "#/components/parameters/SourceRowIDs"
      responses:
        "200": {$ref: "#/components/responses/SourceRowCount"}
  /-/sources/{name}/aside/retry:
    parameters:
      - $ref: "#/components/parameters/SourceName"
    post:
      operationId: retrySourceAside
      summary: Read the rows set aside again, and store those that now give a reading
      parameters:
        - $ref: "#/components/parameters/SourceRowIDs"
      responses:
        "200": {$ref: "#/components/responses/SourceRowCount"}
components:
  parameters:
    SourceName: {name: name, in: path, required: true, schema: {type: string}}
    SourceRowIDs: {name: id, in: query, description: Only these rows., schema: {type: array, items: {type: string}}}
  responses:
    SourceRowCount:
      description: How many rows are no longer aside.
      content:
        application/json:
          schema: {type: object, required: [rows], properties: {rows: {type: integer}}}
  schemas:
    DeviceState: {type: string, enum: [online, late, silent, unreachable, waiting, retired]}
    DeviceStatus:
      type: object
      required: [device, state, why, priority, gaps, backlog]
      properties:
        device: {type: string, description: Empty for a source without a device list whose rows have named no device.}
        state: {$ref: "#/components/schemas/DeviceState"}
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
        missing:
          type: object
          description: Present while some of its readings are out of reach.
          required: [from, to, cause]
          properties:
            from: {type: string, format: date-time}
            to: {type: string, format: date-time}
            cause: {type: string}
            doubt: {type: integer, description: "Present if they only may be missing: the rows of the answer in doubt."}
        failure:
          type: object
          description: Present while its queries fail.
          properties:
            error: {type: string}
            lane: {type: string, enum: [live, history]}
            since: {type: string, format: date-time}
            at: {type: string, format: date-time}
