paths:
  /-/metrics:
    get:
      operationId: getMetrics
      summary: The node's figures, for Prometheus
      responses:
        "200":
          description: The text exposition format.
          content: {text/plain: {schema: {type: string}}}
  /-/ready:
    get:
      operationId: getReady
      summary: Whether the node can reach its store; 503 if not
      responses:
        "200":
          description: It can.
          content: {application/json: {schema: {type: object, properties: {ready: {type: boolean}}}}}
