terraform import sandhub_token.ada ID   # from GET /api/tokens
