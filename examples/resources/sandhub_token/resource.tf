resource "sandhub_token" "ada" {
  user   = "ada"
  groups = ["research"]
}

output "token" {
  value     = sandhub_token.ada.token
  sensitive = true
}
