# One name for both means that they are replaced together, so the profile needs no
# create_before_destroy, which would spread to the hub that the module depends on.
resource "sandhub_profile" "this" {
  name           = var.name
  image          = var.image
  app            = var.app
  tools          = var.tools
  user           = var.user
  env            = var.env
  cpu            = var.cpu
  cpu_reserve    = var.cpu_reserve
  memory         = var.memory
  disk           = var.disk
  egress         = var.egress
  idle_timeout   = var.idle_timeout
  warm_pool_size = var.warm_pool_size

  network_bandwidth = var.network_bandwidth
  disk_bandwidth    = var.disk_bandwidth
}

resource "sandhub_workshop" "this" {
  name      = var.name
  profiles  = [sandhub_profile.this.name]
  key       = var.key
  seats     = var.seats
  opens_at  = var.opens_at
  closes_at = var.closes_at
}
