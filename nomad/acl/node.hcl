# A node agent's token.

# To learn its own node's id.
agent {
  policy = "read"
}

# To set its node's meta. Nomad has no narrower right: this one also drains nodes.
node {
  policy = "write"
}
