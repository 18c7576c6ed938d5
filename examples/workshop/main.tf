terraform {
  required_providers {
    sandhub = { source = "sandhub/sandhub" }
  }
}

# Reads SANDHUB_ENDPOINT and SANDHUB_API_TOKEN.
provider "sandhub" {}

variable "image" {
  description = "The Docker image of each sandbox. `sandhub dev` ignores it."
  type        = string
  default     = "python:3.13"
}

variable "cpu" {
  description = "Each sandbox's cap, in cores."
  type        = string
  default     = "1"
}

variable "memory" {
  description = "Each sandbox's memory."
  type        = string
  default     = "512Mi"
}

variable "runtime_class" {
  description = "kata, gvisor or runc. Null takes the hub's default."
  type        = string
  default     = null
}

variable "command" {
  description = "A web app that listens on {port} and serves under {prefix}. Null gives a terminal."
  type        = list(string)
  default     = null
}

resource "sandhub_profile" "lab" {
  name          = "lab"
  image         = var.image
  cpu           = var.cpu
  memory        = var.memory
  runtime_class = var.runtime_class
  app           = var.command == null ? null : { command = var.command }

  # Lets one apply rename or remove a profile that a workshop offers.
  lifecycle {
    create_before_destroy = true
  }
}

resource "sandhub_workshop" "intro" {
  name     = "intro"
  profiles = [sandhub_profile.lab.name]
  seats    = 80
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
