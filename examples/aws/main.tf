terraform {
  required_providers {
    aws     = { source = "hashicorp/aws" }
    sandhub = { source = "sandhub/sandhub" }
  }
}

# Reads AWS_PROFILE and AWS_REGION.
provider "aws" {}

provider "sandhub" {
  endpoint = "https://${local.domain}"
  token    = var.api_token
}

locals {
  domain = "lab.${var.zone}"
  image  = "python:3.13"
}

data "aws_route53_zone" "this" {
  name = var.zone
}

data "aws_subnet" "default" {
  availability_zone = var.availability_zone
  default_for_az    = true
}

module "hub" {
  source = "../../modules/aws-hub"

  domain    = local.domain
  zone_id   = data.aws_route53_zone.this.zone_id
  subnet_id = data.aws_subnet.default.id
  ssh_cidrs = [var.ssh_cidr]
  api_token = var.api_token
  admins    = ["admin"]
  admin_key = var.admin_key
  images    = [{ reference = local.image }]
  nodes     = var.nodes

  create_sandbox_role   = var.warehouse != null
  warehouse             = var.warehouse
  warehouse_kms_key_arn = var.warehouse_kms_key_arn
}

module "workshop" {
  source = "../../modules/workshop"

  name        = "intro"
  image       = local.image
  cpu_reserve = "250m"
  seats       = 20

  depends_on = [module.hub]
}

output "join_url" {
  description = "Where participants type the key."
  value       = module.workshop.join_url
}

output "key" {
  description = "What participants type."
  value       = module.workshop.key
  sensitive   = true
}
