paths:
  /-/login:
    post:
      operationId: logIn
      summary: Exchange the secret of a login link, once, for an admin token that expires
      requestBody:
        required: true
        content:
          application/json:
            schema: {type: object, required: [secret], properties: {secret: {type: string}}}
      responses:
        "200":
          description: The token.
          content:
            application/json:
              schema:
                type: object
                required: [token, expiresAt]
                properties:
                  token: {type: string}
                  expiresAt: {type: string, format: date-time}
    delete:
      operationId: logOut
      summary: Revoke the caller's token, if a login gave it
      responses:
        "204": {description: No token from a login is left to the caller.}
