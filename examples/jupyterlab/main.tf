terraform {
  required_providers {
    sandhub = { source = "sandhub/sandhub" }
  }
}

resource "sandhub_profile" "jupyterlab" {
  name           = "jupyterlab"
  image          = "sandhub-jupyterlab"
  cpu            = "2"
  cpu_reserve    = "100m"
  memory         = "2Gi"
  warm_pool_size = 5
  app            = { command = ["jupyterhub-singleuser"], start_path = "/lab" }
}

resource "sandhub_workshop" "jupyterlab" {
  name     = "jupyterlab"
  profiles = [sandhub_profile.jupyterlab.name]
  seats    = 40
}

output "join_url" {
  description = "Where participants type the key."
  value       = sandhub_workshop.jupyterlab.join_url
}

output "key" {
  description = "What participants type."
  value       = sandhub_workshop.jupyterlab.key
  sensitive   = true
}
