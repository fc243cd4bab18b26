paths:
  /-/sources/{name}/priorities:
    parameters:
      - $ref: "#/components/parameters/PolledSource"
    get:
      operationId: listPriorities
      summary: The priorities set in the running node, in the order in which they apply
      responses:
        "200":
          description: The priorities.
          content:
            application/json:
              schema: {type: array, items: {$ref: "#/components/schemas/SetPriority"}}
    post:
      operationId: setPriority
      summary: Set the priority of some devices, before every rule and every earlier setting
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/SetPriority"}
      responses:
        "204": {description: The priority is stored.}
    delete:
      operationId: clearPriority
      summary: Return devices to their configured priority
      parameters:
        - {name: devices, in: query, description: "The pattern as it was set. Default: all.", schema: {type: string}}
      responses:
        "204": {description: The setting is gone.}
  /-/sources/{name}/poll:
    parameters:
      - $ref: "#/components/parameters/PolledSource"
    post:
      operationId: pollNow
      summary: Ask for the newest readings now, within the source's budget
      requestBody:
        content:
          application/json:
            schema:
              type: object
              properties:
                devices: {$ref: "#/components/schemas/DevicePatterns"}
      responses:
        "202": {description: The order is stored.}
  /-/sources/{name}/refetch:
    parameters:
      - $ref: "#/components/parameters/PolledSource"
    post:
      operationId: refetch
      summary: Fetch a range of readings again
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [from]
              properties:
                devices: {$ref: "#/components/schemas/DevicePatterns"}
                from: {type: string, format: date-time}
                to: {type: string, format: date-time, description: "Default: now."}
      responses:
        "202": {description: The order is stored.}
components:
  parameters:
    PolledSource: {name: name, in: path, required: true, description: The name of a source., schema: {type: string}}
  schemas:
    DevicePatterns:
      type: array
      description: "Names, in which * stands for any text and ? for one character. Default: all devices."
      items: {type: string}
    SetPriority:
      type: object
      required: [devices, priority]
      properties:
        devices: {type: string, description: "A name or a pattern, such as dam-*."}
        priority: {type: string, enum: [low, normal, high, critical]}
        until: {type: string, format: date-time, description: "When it ends. Default: never."}
