terraform {
  required_providers {
    sandhub = { source = "sandhub/sandhub" }
  }
}

variable "domain" {
  description = "The name at which people reach the hub. It must lead to the server already."
  type        = string
}

variable "host_key" {
  description = "The content of the server's /etc/ssh/ssh_host_ed25519_key.pub."
  type        = string
}

variable "api_token" {
  description = "A long random secret, for the hub's API."
  type        = string
  sensitive   = true
}

variable "admin_key" {
  description = "What the instructor logs in with."
  type        = string
  sensitive   = true
}

variable "runner" {
  description = "nomad, which is the default and lets further nodes join, or docker for this server alone."
  type        = string
  default     = null
}

variable "runtime_class" {
  description = "kata, which needs KVM, or gvisor."
  type        = string
  default     = "kata"
}

provider "sandhub" {
  endpoint = "https://${var.domain}"
  token    = var.api_token
}

resource "sandhub_host" "lab" {
  ssh           = { host = var.domain, host_key = var.host_key }
  url           = "https://${var.domain}"
  api_token     = var.api_token
  admins        = ["instructor"]
  admin_key     = var.admin_key
  runner        = var.runner
  runtime_class = var.runtime_class
  images        = [{ reference = "python:3.13" }]
}

resource "sandhub_profile" "lab" {
  name        = "lab"
  image       = "python:3.13"
  cpu         = "2"
  cpu_reserve = "100m"
  memory      = "1Gi"
  depends_on  = [sandhub_host.lab]
}

resource "sandhub_workshop" "intro" {
  name     = "intro"
  profiles = [sandhub_profile.lab.name]
  seats    = 20
}

output "join_url" {
  description = "Where participants type the key."
  value       = sandhub_workshop.intro.join_url
}

output "key" {
  description = "What participants type."
  value       = sandhub_workshop.intro.key
  sensitive   = true
}
