resource "sandhub_profile" "lab" {
  name        = "lab"
  image       = "python:3.13"
  cpu         = 2
  cpu_reserve = "100m"
  memory      = "2Gi"
  work_dir    = "/home/lab"
  env         = { TZ = "UTC" }

  app = {
    command      = ["python3", "-m", "http.server", "{port}"]
    strip_prefix = true
  }

  # Lets one apply rename or remove a profile that a workshop offers.
  lifecycle {
    create_before_destroy = true
  }
}
