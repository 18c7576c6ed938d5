terraform {
  required_providers {
    sandhub = { source = "sandhub/sandhub" }
  }
}

variable "api_token" {
  type      = string
  sensitive = true
}

provider "sandhub" {
  endpoint = "https://lab.example.org"
  token    = var.api_token
}
