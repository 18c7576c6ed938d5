# The hub and the agent both read this. After an edit: docker compose restart
url        = env("SANDHUB_ENDPOINT")
admin_url  = env("SANDHUB_ADMIN_URL")
listen     = env("SANDHUB_LISTEN")
admins     = env_list("SANDHUB_ADMINS")
max_starts = env("SANDHUB_MAX_STARTS", 10)

runner "docker" {
  runtime_class       = env("SANDHUB_RUNTIME")
  allow_shared_kernel = env("SANDHUB_RUNTIME") == "runc"
}

node {
  socket_group = "65532" # the hub's, in its image
}

profile "lab" {
  image        = env("SANDHUB_IMAGE", "python:3.13-slim")
  cpu          = env("SANDHUB_CPU", "1")
  cpu_reserve  = env("SANDHUB_CPU_RESERVE")
  memory       = env("SANDHUB_MEMORY", "512Mi")
  disk         = env("SANDHUB_DISK")
  egress       = env_list("SANDHUB_EGRESS")
  idle_timeout = env("SANDHUB_IDLE_TIMEOUT")

  # With a port, the image's own command is the app. Without one, people get a terminal.
  app = env("SANDHUB_APP_PORT") == "" ? null : {
    port       = env("SANDHUB_APP_PORT")
    start_path = env("SANDHUB_START_PATH")
  }
}

workshop "lab" {
  profiles = ["lab"]
  seats    = env("SANDHUB_SEATS")
}
