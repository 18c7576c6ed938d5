terraform {
  required_version = ">= 1.9"

  required_providers {
    # 6.33 brought nested virtualisation.
    aws     = { source = "hashicorp/aws", version = ">= 6.33" }
    tls     = { source = "hashicorp/tls", version = ">= 4.0" }
    sandhub = { source = "sandhub/sandhub" }
  }
}
