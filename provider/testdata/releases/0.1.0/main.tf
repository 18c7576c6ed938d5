resource "sandhub_profile" "bare" {
  name = "bare"
}

resource "sandhub_profile" "lab" {
  name          = "lab"
  cpu           = 2
  cpu_reserve   = "100m"
  memory        = "4096Mi"
  disk          = "2Gi"
  pids          = 256
  image         = "python:3.13"
  env           = { TZ = "UTC" }
  work_dir      = "/home/lab"
  runtime_class = "gvisor"
  app           = { command = ["serve", "{port}"], port = 8100, ready_path = "up" }
}

resource "sandhub_workshop" "intro" {
  name     = "intro"
  profiles = [sandhub_profile.lab.name]
  seats    = 80
}
