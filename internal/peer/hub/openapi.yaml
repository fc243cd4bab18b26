paths:
  /-/sync:
    post:
      operationId: exchange
      summary: Exchange changes with another node
      description: For Syncline nodes. The manual's page on sync gives the format.
      requestBody:
        required: true
        content:
          application/vnd.syncline.sync: {schema: {type: string, format: binary}}
      responses:
        "200":
          description: The results of the push, then the changes that the caller lacks.
          content:
            application/vnd.syncline.sync: {schema: {type: string, format: binary}}
  /-/verify:
    post:
      operationId: compareRanges
      summary: Compare checksums over ranges of ids
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [collection, prefixes, ranges]
              properties:
                collection: {type: string}
                prefixes: {type: array, items: {type: string}}
                horizon: {type: string, description: "The versions that the caller has pruned, which no sum covers."}
                writers: {type: object, additionalProperties: {type: boolean}, description: "Asks what this node has pruned of these writers, by decimal id."}
                ranges:
                  type: array
                  maxItems: 256
                  items:
                    type: object
                    required: [count, sum]
                    properties:
                      from: {type: string}
                      to: {type: string, description: Exclusive; absent means no bound.}
                      count: {type: integer}
                      sum: {type: string, format: byte}
      responses:
        "200":
          description: A finding for each range that differs.
          content:
            application/json:
              schema:
                type: object
                required: [findings]
                properties:
                  pruned: {type: boolean, description: This node has pruned records of the collection.}
                  horizon: {type: string, description: What was asked for by writers.}
                  findings:
                    type: array
                    items:
                      type: object
                      required: [range]
                      properties:
                        range: {type: integer, description: An index of the request's ranges.}
                        listed: {type: boolean, description: Whether items holds this node's records in the range.}
                        rest: {type: string, description: The id at which the listing was cut short.}
                        items:
                          type: array
                          items:
                            type: object
                            required: [id, sum]
                            properties:
                              id: {type: string}
                              sum: {type: string, format: byte}
  /-/edges:
    get:
      operationId: listEdges
      summary: Each edge's last contact, version and acknowledgements
      responses:
        "200":
          description: The edges.
          content:
            application/json:
              schema:
                type: object
                required: [edges]
                properties:
                  edges: {type: array, items: {$ref: "#/components/schemas/Edge"}}
components:
  schemas:
    Edge:
      type: object
      required: [name, token, following, collections]
      properties:
        name: {type: string, description: "The token's name, followed by /STORE if several stores have used it."}
        token: {type: string, description: The token's name.}
        node: {type: string}
        version: {type: string}
        address: {type: string}
        lastContact: {type: string, format: date-time, description: Absent if the token has never synced.}
        following: {type: boolean}
        skew:
          type: object
          properties:
            clockSeconds: {type: integer, description: How far the edge's clock is ahead.}
            future:
              type: object
              description: The last record that it sent dated in the future.
              properties:
                collection: {type: string}
                id: {type: string}
                updatedAt: {type: string, format: date-time}
                receivedAt: {type: string, format: date-time}
        collections:
          type: array
          items:
            type: object
            required: [name, acknowledged, backlog]
            properties:
              name: {type: string}
              acknowledged: {type: string, description: A position in the collection's log.}
              acknowledgedAt: {type: string, format: date-time}
              backlog: {type: integer, description: Records that the edge has yet to acknowledge.}
              backlogAtMost: {type: boolean, description: The backlog is an upper bound.}
              refused: {type: integer, description: Records that the edge could not store.}
              error: {type: string, description: Why the backlog is unknown.}
