paths:
  /-/sinks/{name}:
    get:
      summary: How a sink is doing
      operationId: getSink
      parameters:
        - $ref: '#/components/parameters/SinkName'
      responses:
        '200':
          description: The sink's status.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/SinkStatus'}
  /-/sinks/{name}/aside:
    get:
      summary: List the records that a sink has set aside, in byte order of id
      operationId: listSetAside
      parameters:
        - $ref: '#/components/parameters/SinkName'
        - {name: after, in: query, description: The last id of the previous page., schema: {type: string}}
        - {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 1000, default: 100}}
      responses:
        '200':
          description: One page.
          content:
            application/json:
              schema:
                type: object
                required: [records, more]
                properties:
                  records: {type: array, items: {$ref: '#/components/schemas/SetAside'}}
                  more: {type: boolean}
  /-/sinks/{name}/retry:
    post:
      summary: Send records that are set aside again; without id, all of them
      operationId: retrySetAside
      parameters:
        - $ref: '#/components/parameters/SinkName'
        - $ref: '#/components/parameters/SetAsideIds'
      responses:
        '202': {$ref: '#/components/responses/SetAsideCount'}
  /-/sinks/{name}/dismiss:
    post:
      summary: Give up on records that are set aside
      operationId: dismissSetAside
      parameters:
        - $ref: '#/components/parameters/SinkName'
        - $ref: '#/components/parameters/SetAsideIds'
        - {name: all, in: query, description: Give this in place of id., schema: {type: boolean}}
      responses:
        '200': {$ref: '#/components/responses/SetAsideCount'}
  /-/sinks/{name}/replay:
    post:
      summary: Deliver the collection again
      operationId: replaySink
      parameters:
        - $ref: '#/components/parameters/SinkName'
        - {name: since, in: query, description: Only what this node stored from then on., schema: {type: string, format: date-time}}
      responses:
        '202': {description: The order is stored.}
components:
  parameters:
    SinkName: {name: name, in: path, required: true, schema: {type: string}}
    SetAsideIds: {name: id, in: query, schema: {type: array, items: {type: string}}}
  responses:
    SetAsideCount:
      description: How many records it concerns.
      content:
        application/json:
          schema:
            type: object
            required: [count]
            properties:
              count: {type: integer}
  schemas:
    SetAside:
      type: object
      required: [id, reason, at]
      properties:
        id: {type: string}
        reason: {type: string}
        at: {type: string, format: date-time}
    SinkStatus:
      type: object
      required: [name, collection, destination, backlog, delivered, setAside, aside]
      properties:
        name: {type: string}
        collection: {type: string}
        destination: {type: string}
        backlog: {type: integer, description: 'Records waiting; an estimate past 10,000.'}
        waitingSince: {type: string, format: date-time}
        delivered: {type: integer}
        lastSuccess: {type: string, format: date-time}
        failures: {type: integer}
        lastError: {type: string}
        lastErrorAt: {type: string, format: date-time}
        failingSince: {type: string, format: date-time, description: Absent unless the last attempt failed.}
        setAside: {type: integer}
        aside: {type: array, description: The first few., items: {$ref: '#/components/schemas/SetAside'}}
