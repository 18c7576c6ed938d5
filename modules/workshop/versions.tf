terraform {
  required_version = ">= 1.9"

  required_providers {
    sandhub = { source = "sandhub/sandhub" }
  }
}
