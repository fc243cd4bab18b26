paths:
  /-/flows:
    get:
      operationId: listFlows
      summary: Each flow's latest run, its next, and its counts
      responses:
        "200":
          description: The flows, in the order of declaration.
          content:
            application/json:
              schema:
                type: object
                required: [flows]
                properties:
                  flows: {type: array, items: {$ref: "#/components/schemas/FlowOverview"}}
  /-/flows/{name}/plan:
    get:
      operationId: planFlow
      summary: A flow's graph by partition, and the run that its estimates predict
      parameters:
        - $ref: "#/components/parameters/FlowName"
        - $ref: "#/components/parameters/FlowFormat"
        - {name: mechanism, in: query, schema: {type: string, enum: [partition, dataflow, queue, isolated, none]}}
      responses:
        "200":
          description: What "syncline flow plan --json" prints, or its drawing.
          content:
            application/json: {schema: {$ref: "#/components/schemas/FlowTimeline"}}
            image/svg+xml: {schema: {type: string}}
  /-/flows/{name}/runs:
    get:
      operationId: listFlowRuns
      summary: A flow's history
      parameters:
        - $ref: "#/components/parameters/FlowName"
        - {name: limit, in: query, schema: {type: integer, minimum: 1, default: 20}}
      responses:
        "200":
          description: The runs, newest first, without their services.
          content:
            application/json:
              schema:
                type: object
                required: [runs]
                properties:
                  runs: {type: array, items: {$ref: "#/components/schemas/FlowRun"}}
    post:
      operationId: requestFlowRun
      summary: Ask for a run
      parameters:
        - $ref: "#/components/parameters/FlowName"
      responses:
        "202": {description: The request is stored. One run answers all those made before it begins.}
  /-/flows/{name}/runs/{run}:
    get:
      operationId: getFlowRun
      summary: One run, with each service's timestamps, outcome and log
      parameters:
        - $ref: "#/components/parameters/FlowName"
        - $ref: "#/components/parameters/FlowFormat"
        - {name: run, in: path, required: true, description: A number or the word last., schema: {type: string}}
      responses:
        "200":
          description: What "syncline flow show --json" prints, or its drawing.
          content:
            application/json: {schema: {$ref: "#/components/schemas/FlowRun"}}
            image/svg+xml: {schema: {type: string}}
components:
  parameters:
    FlowName: {name: name, in: path, required: true, schema: {type: string}}
    FlowFormat: {name: format, in: query, schema: {type: string, enum: [json, svg], default: json}}
  schemas:
    FlowOverview:
      type: object
      required: [name, services, runs, failures, missedDeadlines]
      properties:
        name: {type: string}
        services: {type: integer}
        last: {$ref: "#/components/schemas/FlowRun"}
        next: {type: string, format: date-time}
        runs: {type: integer}
        failures: {type: integer}
        missedDeadlines: {type: integer}
    FlowTimeline:
      type: object
      description: Times are in seconds from the start of the run.
      required: [flow, mechanism, total, sync, io, missedDeadline]
      properties:
        flow: {type: string}
        mechanism: {type: string}
        total: {type: number}
        sync: {type: number}
        io: {type: number}
        deadline: {type: number}
        missedDeadline: {type: boolean}
        partitions: {type: array, items: {type: array, items: {type: string}}}
        order: {type: array, items: {type: string}}
        services:
          type: object
          additionalProperties:
            type: object
            required: [class, partition, after, writes, readLock, readUnlock, execDone, writeLock, writeUnlock]
            properties:
              class: {type: string, enum: [collect, analyze, control]}
              partition: {type: integer}
              after: {type: array, items: {type: string}}
              writes: {type: string}
              readLock: {type: number}
              readUnlock: {type: number}
              execDone: {type: number}
              writeLock: {type: number}
              writeUnlock: {type: number}
    FlowRun:
      allOf:
        - $ref: "#/components/schemas/FlowTimeline"
        - type: object
          required: [run, status, trigger, startedAt]
          properties:
            run: {type: integer}
            status: {type: string, enum: [running, interrupted, succeeded, failed, cancelled]}
            trigger: {type: string, enum: [manual, interval, cron, change, validity, restart]}
            startedAt: {type: string, format: date-time}
            finishedAt: {type: string, format: date-time}
            error: {type: string}
