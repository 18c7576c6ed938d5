terraform {
  required_providers {
    sandhub = {
      source = "sandhub/sandhub"
    }
  }
}

variable "image" {
  description = "ORDeC's image, as the nodes know it."
  type        = string
  default     = "ordec-hub-user"
}

variable "start_path" {
  description = "Where participants land, such as /app.html#course=intro."
  type        = string
  default     = "/"
}

variable "seats" {
  description = "How many sandboxes may run at once."
  type        = number
  default     = 90
}

variable "warm_pool_size" {
  description = "How many sandboxes to keep ready."
  type        = number
  default     = 10
}

resource "sandhub_profile" "ordec" {
  name           = "ordec"
  image          = var.image
  cpu            = "2"
  cpu_reserve    = "100m"
  memory         = "2Gi"
  disk           = "2Gi" # keeps the image's files in /home/app, and lets people edit them
  egress         = ["none"]
  idle_timeout   = "90m"
  warm_pool_size = var.warm_pool_size

  app = {
    command    = ["ordec", "-l", "0.0.0.0", "-p", "{port}", "--no-browser"]
    port       = 8100
    start_path = var.start_path
  }

  lifecycle {
    create_before_destroy = true
  }
}

resource "sandhub_workshop" "ordec" {
  name     = "ordec"
  profiles = [sandhub_profile.ordec.name]
  seats    = var.seats
}

output "join_url" {
  description = "Where participants type the key."
  value       = sandhub_workshop.ordec.join_url
}

output "key" {
  description = "What participants type."
  value       = sandhub_workshop.ordec.key
  sensitive   = true
}
