check "drift" {
  data "sandhub_sandboxes" "live" {}

  assert {
    condition     = data.sandhub_sandboxes.live.drifted == 0
    error_message = "${data.sandhub_sandboxes.live.drifted} sandboxes need a restart to get their profile as it is now."
  }
}
