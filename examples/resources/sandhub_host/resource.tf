resource "sandhub_host" "hub" {
  ssh          = { host = "203.0.113.7", host_key = var.hub_host_key }
  url          = "https://lab.example.org"
  api_token_wo = var.api_token
  admins       = ["ada"]
  admin_key_wo = var.admin_key
  images       = [{ archive = "ordec.tar" }]

  address = "10.0.0.7"
  nodes   = ["node-1"]
}

resource "sandhub_host" "node" {
  ssh        = { host = "203.0.113.8", user = "admin", host_key = var.node_host_key }
  join_token = sandhub_host.hub.join_tokens["node-1"]
  address    = "10.0.0.8"
  images     = [{ archive = "ordec.tar" }]
}
