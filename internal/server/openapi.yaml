openapi: 3.0.3
info:
  title: Haldane
  version: v1
  description: Verdicts on canaries, over HTTP. docs/api.md is the manual.
  license: {name: Apache-2.0}
servers: [{url: "http://127.0.0.1:8090"}]
security: [{bearer: []}, {basic: []}, {}]
tags:
- {name: analyses, description: Haldane's own API}
- {name: gates, description: For Argo Rollouts' web provider and Flagger's webhooks}
- {name: kayenta, description: "Kayenta's API, whose bodies are as Kayenta documents them"}

paths:
  /healthz:
    get:
      summary: Whether the server is up. It needs no token, and does not ask the metrics store
      security: []
      responses: {"200": {$ref: "#/components/responses/Text"}}
  /openapi.yaml:
    get:
      summary: This file
      responses: &text
        "200": {$ref: "#/components/responses/Text"}
        default: &error {$ref: "#/components/responses/Error"}

  /v1/analyses:
    post:
      tags: [analyses]
      summary: Start an analysis
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/Request"}}}
      responses:
        "201": {$ref: "#/components/responses/Analysis"}
        default: *error
    get:
      tags: [analyses]
      summary: List analyses, newest first
      parameters:
      - {name: name, in: query, schema: {type: string}}
      - {name: state, in: query, schema: {$ref: "#/components/schemas/State"}}
      - {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 1000, default: 100}}
      - &page {name: page, in: query, schema: {type: integer, minimum: 1, default: 1}}
      responses:
        "200":
          description: One page
          content:
            application/json:
              schema:
                type: object
                properties:
                  analyses: {type: array, items: {$ref: "#/components/schemas/Brief"}}
                  total: {type: integer, description: How many match on all pages}
        default: *error
  /v1/analyses/{id}:
    parameters: &byID
    - &id {name: id, in: path, required: true, schema: {type: string}}
    get:
      tags: [analyses]
      summary: Get an analysis
      parameters:
      - {name: wait, in: query, description: "Wait this long for it to end, up to 60s", schema: {type: string, example: 30s}}
      responses: &analysis
        "200": {$ref: "#/components/responses/Analysis"}
        default: *error
  /v1/analyses/{id}/cancel:
    parameters: *byID
    post:
      tags: [analyses]
      summary: Cancel an analysis. One that has ended is left as it is
      responses: *analysis
  /v1/analyses/{id}/recording:
    parameters: *byID
    get:
      tags: [analyses]
      summary: What the judge saw, read again from the metrics store, for haldane replay
      responses: &object
        "200": {description: The object, content: {application/json: {schema: {type: object}}}}
        default: *error

  /argo:
    post:
      tags: [gates]
      summary: One measurement of Argo Rollouts' web provider. The same body means the same gate
      requestBody: &measurement
        required: true
        content:
          application/json:
            schema:
              description: A request without from and to
              allOf:
              - $ref: "#/components/schemas/Request"
              - type: object
                properties:
                  onInconclusive: {type: string, enum: [hold, rollback], default: hold}
                  background: {type: boolean, description: Keep the same analysis going after a pass}
      responses: &answer
        "200": {description: What to do, content: {application/json: {schema: {$ref: "#/components/schemas/Answer"}}}}
        default: *error
  /argo/start:
    post:
      tags: [gates]
      summary: Give the gate of this body a new analysis. A bad request is answered with the action rollback, and the reason
      requestBody: *measurement
      responses: *answer
  /flagger/pre-rollout:
    post:
      tags: [gates]
      summary: Start an attempt. This hook's metadata says what to analyse
      requestBody: &hook {$ref: "#/components/requestBodies/FlaggerHook"}
      responses: *text
  /flagger/confirm-traffic-increase:
    post:
      tags: [gates]
      summary: Yes for the first traffic, and then once for each pass
      requestBody: *hook
      responses: &gate
        "200": {description: "Yes", content: {text/plain: {schema: {type: string}}}}
        "409": {description: "No, and why", content: {text/plain: {schema: {type: string}}}}
        default: *error
  /flagger/confirm-promotion:
    post: {tags: [gates], summary: Yes on a pass, requestBody: *hook, responses: *gate}
  /flagger/rollback:
    post: {tags: [gates], summary: Yes if the canary must go, requestBody: *hook, responses: *gate}
  /flagger/post-rollout:
    post: {tags: [gates], summary: End the attempt, requestBody: *hook, responses: *text}

  /kayenta/health:
    get: {tags: [kayenta], summary: Whether the server is up, responses: *object}
  /kayenta/credentials:
    get:
      tags: [kayenta]
      summary: The providers as metrics accounts, and the one storage account
      responses: &list
        "200": {description: The list, content: {application/json: {schema: {type: array, items: {type: object}}}}}
        default: *error
  /kayenta/judges:
    get: {tags: [kayenta], summary: The judges that a config may name, responses: *list}
  /kayenta/canaryConfig:
    get:
      tags: [kayenta]
      summary: List configs
      parameters: [{name: application, in: query, schema: {type: array, items: {type: string}}}]
      responses: *list
    post:
      tags: [kayenta]
      summary: Store a config
      requestBody: &body {required: true, content: {application/json: {schema: {type: object}}}}
      responses: *object
  /kayenta/canaryConfig/{id}:
    parameters: *byID
    get: {tags: [kayenta], summary: Get a config, responses: *object}
    put: {tags: [kayenta], summary: Replace a config, requestBody: *body, responses: *object}
    delete: {tags: [kayenta], summary: Delete a config, responses: {"204": {description: Deleted}, default: *error}}
  /kayenta/canary:
    post:
      tags: [kayenta]
      summary: Start a judgement, with its config in the body
      parameters: &start
      - &application {name: application, in: query, schema: {type: string}}
      - {name: parentPipelineExecutionId, in: query, schema: {type: string}}
      - {name: metricsAccountName, in: query, description: A provider's name; any name means the only one, schema: {type: string}}
      requestBody: *body
      responses: *object
  /kayenta/canary/executions:
    get:
      tags: [kayenta]
      summary: List judgements, newest first
      parameters:
      - *application
      - {name: statuses, in: query, description: Separated by commas, schema: {type: string}}
      - {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 200, default: 20}}
      - *page
      responses: *list
  /kayenta/canary/{id}:
    parameters: *byID
    post: {tags: [kayenta], summary: Start a judgement by the config of this ID, parameters: *start, requestBody: *body, responses: *object}
    get: {tags: [kayenta], summary: Get the judgement of this ID, responses: *object}
  /kayenta/metricSetPairList/{id}:
    parameters: *byID
    get: {tags: [kayenta], summary: The series that were compared, responses: *list}
  /kayenta/metricSetPairList/{id}/{pairId}:
    parameters: [*id, {name: pairId, in: path, required: true, schema: {type: string}}]
    get: {tags: [kayenta], summary: One pair of series, responses: *object}
  /kayenta/pipelines/{id}/cancel:
    parameters: *byID
    put: {tags: [kayenta], summary: Cancel a judgement or a standalone analysis, responses: *object}
  /kayenta/standalone_canary_analysis:
    post: {tags: [kayenta], summary: Start a standalone analysis with its config in the body, parameters: *start, requestBody: *body, responses: *object}
  /kayenta/standalone_canary_analysis/{id}:
    parameters: *byID
    post: {tags: [kayenta], summary: Start a standalone analysis by the config of this ID, parameters: *start, requestBody: *body, responses: *object}
    get: {tags: [kayenta], summary: Get the standalone analysis of this ID, responses: *object}

components:
  securitySchemes:
    bearer: {type: http, scheme: bearer}
    basic: {type: http, scheme: basic, description: Any user; the token is the password}
  requestBodies:
    FlaggerHook:
      required: true
      content:
        application/json:
          schema:
            type: object
            required: [name, namespace]
            properties:
              name: {type: string}
              namespace: {type: string}
              phase: {type: string}
              checksum: {type: string}
              metadata: {type: object, additionalProperties: {type: string}}
  responses:
    Text: {description: Text, content: {text/plain: {schema: {type: string}}}}
    Analysis: {description: The analysis, content: {application/json: {schema: {$ref: "#/components/schemas/Analysis"}}}}
    Error:
      description: >-
        400 bad input, 401 no token, 403 another site, host or namespace, 404 unknown, 409 not in this state, 410 the data is gone,
        413 too large, 429 a limit is reached, 500 an unreadable record, 502 the metrics store failed, 503 the records' store failed
      content: {application/json: {schema: {type: object, required: [message], properties: {message: {type: string}}}}}
  schemas:
    State: {type: string, enum: [running, done, cancelled]}
    Verdict: {type: string, enum: [pass, fail, inconclusive, noData, undecided]}
    Group:
      oneOf:
      - {type: string, description: Matchers, example: 'group="canary"'}
      - type: object
        properties:
          matchers: {type: string}
          replicaSets: {type: array, maxItems: 20, items: {type: string}}
    Request:
      type: object
      description: It needs templates or template, and control or main. An unknown field is refused.
      required: [canary]
      properties:
        name: {type: string, maxLength: 512, description: To find it by in lists and logs}
        templates: {type: array, maxItems: 10, items: {type: string}, example: [http]}
        template: {type: object, description: "An AnalysisTemplate, to use beside those named"}
        args: {type: object, additionalProperties: {type: string}}
        provider: {type: string, description: The name of a configured provider}
        namespace: {type: string, description: "Narrows every group, and is where the daemon looks for templates first"}
        canary: {$ref: "#/components/schemas/Group"}
        control: {$ref: "#/components/schemas/Group"}
        main: {$ref: "#/components/schemas/Group"}
        shares:
          type: object
          description: The weights by which requests are split between the groups. With them, a canary that loses requests fails
          additionalProperties: false
          properties: {canary: {type: number, minimum: 0}, control: {type: number, minimum: 0}, main: {type: number, minimum: 0}}
        from: {type: string, format: date-time, description: Now by default}
        to: {type: string, format: date-time, description: With it a pass is for the whole window}
        phases: {type: integer, minimum: 1, maximum: 100, default: 1, description: How many analyses share the budget for false rollbacks}
        noDataDeadline: {type: string, default: 10m}
    Brief:
      type: object
      required: [id, state, verdict, summary]
      properties:
        id: {type: string}
        name: {type: string}
        tenant: {type: string, description: "The namespace whose token started it, if one did"}
        state: {$ref: "#/components/schemas/State"}
        verdict: {$ref: "#/components/schemas/Verdict"}
        summary: {type: string}
        created: {type: string, format: date-time}
        ended: {type: string, format: date-time}
    Analysis:
      allOf:
      - $ref: "#/components/schemas/Brief"
      - type: object
        properties:
          spec: {type: object, description: "The request as it was understood, with its templates filled in"}
          step: {type: string, example: 15s}
          through: {type: string, format: date-time, description: The end of the last step judged}
          result: {type: object, description: "The judge's evidence for each metric, as haldane replay prints it"}
          queries: {type: array, items: {type: string}, description: The latest queries as sent}
    Answer:
      type: object
      required: [action, verdict, summary, analysis]
      properties:
        action: {type: string, enum: [advance, hold, rollback]}
        verdict: {$ref: "#/components/schemas/Verdict"}
        summary: {type: string}
        analysis: {type: string, description: Its ID under /v1/analyses}
