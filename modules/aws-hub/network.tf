data "aws_subnet" "this" {
  id = var.subnet_id
}

locals {
  roles = toset([for machine in local.machines : machine.role])
}

resource "aws_security_group" "this" {
  for_each = local.roles

  name        = "${var.name}-${each.key}"
  description = "A sandhub ${each.key}"
  vpc_id      = data.aws_subnet.this.vpc_id
}

resource "aws_vpc_security_group_ingress_rule" "web" {
  for_each = merge({ http = 80, https = 443 }, length(var.admins) > 0 ? { admin = 8443 } : {})

  security_group_id = aws_security_group.this["hub"].id
  description       = each.key
  cidr_ipv4         = "0.0.0.0/0"
  ip_protocol       = "tcp"
  from_port         = each.value
  to_port           = each.value
}

resource "aws_vpc_security_group_ingress_rule" "ssh" {
  for_each = { for pair in setproduct(local.roles, var.ssh_cidrs) : join(" ", pair) => { role = pair[0], cidr = pair[1] } }

  security_group_id = aws_security_group.this[each.value.role].id
  description       = "ssh"
  cidr_ipv4         = each.value.cidr
  ip_protocol       = "tcp"
  from_port         = 22
  to_port           = 22
}

resource "aws_vpc_security_group_ingress_rule" "cluster" {
  for_each = length(var.nodes) == 0 ? {} : {
    nomad = { from = "node", to = "hub", port = 4647 }
    agent = { from = "hub", to = "node", port = 7443 }
  }

  security_group_id            = aws_security_group.this[each.value.to].id
  referenced_security_group_id = aws_security_group.this[each.value.from].id
  ip_protocol                  = "tcp"
  from_port                    = each.value.port
  to_port                      = each.value.port
}

# What a sandbox may reach is decided by its profile, on the machine.
resource "aws_vpc_security_group_egress_rule" "all" {
  for_each = local.roles

  security_group_id = aws_security_group.this[each.key].id
  cidr_ipv4         = "0.0.0.0/0"
  ip_protocol       = "-1"
}

# Nodes get one too, since any other address changes when an instance stops.
resource "aws_eip" "machine" {
  for_each = local.machines

  domain = "vpc"
  tags   = { Name = "${var.name}-${each.key}" }
}

resource "aws_eip_association" "machine" {
  for_each = local.machines

  allocation_id = aws_eip.machine[each.key].id
  instance_id   = aws_instance.machine[each.key].id
}

resource "aws_route53_record" "hub" {
  zone_id = var.zone_id
  name    = var.domain
  type    = "A"
  ttl     = 60
  records = [aws_eip.machine["hub"].public_ip]
}
