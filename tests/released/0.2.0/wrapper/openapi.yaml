openapi: 3.1.0
info: {title: Ferries, version: "1"}
servers:
  - url: https://api.ferries.example
paths:
  /ports:
    get:
      responses:
        "200":
          description: The ports.
          content:
            application/json:
              example: {ports: [{id: oban, name: Oban}]}
  /ports/{id}/departures:
    get:
      parameters:
        - {name: id, in: path, required: true, schema: {type: string}}
      responses:
        "200":
          description: Today's departures.
          content:
            application/json:
              schema:
                type: object
                properties:
                  departures:
                    type: array
                    items:
                      type: object
                      properties:
                        to: {type: string}
                        time: {type: string, format: time}
