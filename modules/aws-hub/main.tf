locals {
  url = "https://${var.domain}"

  # Metal has KVM by itself. These families have it when asked.
  nests   = "^[cmr]8i(-flex)?\\.[0-9]*x?large$"
  has_kvm = "${local.nests}|\\.metal"

  machines = { for name, type in merge(var.nodes, { hub = var.instance_type }) : name => {
    type         = type
    role         = name == "hub" ? "hub" : "node"
    architecture = can(regex("^(a1|[a-z]+[0-9]+g)", type)) ? "arm64" : "amd64"
  } }

  ssh = { for name in keys(local.machines) : name => {
    host        = aws_eip.machine[name].public_ip
    user        = "admin"
    private_key = tls_private_key.login.private_key_openssh
    host_key    = trimspace(tls_private_key.host[name].public_key_openssh)
  } }

  # The node agent's proxy dials from the host, where the hop limit stops nothing.
  never_reach = concat(["169.254.0.0/16"], [for address in aws_eip.machine : "${address.public_ip}/32"])
}

data "aws_region" "current" {}

resource "sandhub_host" "hub" {
  ssh           = local.ssh["hub"]
  url           = local.url
  api_token     = var.api_token
  admins        = var.admins
  admin_key     = var.admin_key
  runner        = var.runner
  runtime_class = var.runtime_class
  images        = var.images
  never_reach   = local.never_reach
  nodes         = keys(var.nodes)
  revoked_nodes = var.revoked_nodes

  warehouse             = var.warehouse
  warehouse_region      = var.warehouse == null ? null : coalesce(var.warehouse_region, data.aws_region.current.region)
  warehouse_kms_key_arn = var.warehouse_kms_key_arn
  sandbox_role_arn      = one(sandhub_sandbox_role.this[*].arn)
  sql_binary            = var.sql_binary

  # Set even with no nodes: a new instance has a new address, so the apply that
  # replaces the instance also sets it up.
  address = aws_instance.machine["hub"].private_ip

  # Set-up needs these, and so does the clearing at a destroy.
  depends_on = [
    aws_eip_association.machine,
    aws_iam_role_policy.assume_sandbox_role,
    aws_iam_role_policy.read_warehouse,
    aws_route53_record.hub,
    aws_volume_attachment.data,
    aws_vpc_security_group_egress_rule.all,
    aws_vpc_security_group_ingress_rule.cluster,
    aws_vpc_security_group_ingress_rule.ssh,
    aws_vpc_security_group_ingress_rule.web,
  ]
}

resource "sandhub_host" "node" {
  for_each = var.nodes

  ssh         = local.ssh[each.key]
  join_token  = sandhub_host.hub.join_tokens[each.key]
  address     = aws_instance.machine[each.key].private_ip
  images      = var.images
  never_reach = local.never_reach

  # A new hub instance is a new Nomad cluster, which a node must join afresh.
  lifecycle {
    replace_triggered_by = [aws_instance.machine["hub"].id]
  }
}
