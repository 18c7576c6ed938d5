# The hub's token. Name the namespace that the hub has in NOMAD_NAMESPACE.
namespace "default" {
  capabilities = ["submit-job", "read-job", "list-jobs"]
}

# To find fit nodes, their sizes and their agents.
node {
  policy = "read"
}
