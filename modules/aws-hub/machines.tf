data "aws_ami" "debian" {
  for_each = toset([for machine in local.machines : machine.architecture])

  owners      = ["136693071363"] # Debian
  most_recent = true

  filter {
    name   = "name"
    values = ["debian-13-${each.key}-*"]
  }
}

resource "tls_private_key" "login" {
  algorithm = "ED25519"
}

# Made here, so that the very first connection is verified.
resource "tls_private_key" "host" {
  for_each = local.machines

  algorithm = "ED25519"
}

resource "aws_instance" "machine" {
  for_each = local.machines

  ami                    = data.aws_ami.debian[each.value.architecture].id
  instance_type          = each.value.type
  subnet_id              = var.subnet_id
  vpc_security_group_ids = [aws_security_group.this[each.value.role].id]
  iam_instance_profile   = each.key == "hub" ? aws_iam_instance_profile.hub.name : null
  tags                   = { Name = "${var.name}-${each.key}" }

  user_data_replace_on_change = true
  user_data = "#cloud-config\n${yamlencode(merge(
    {
      ssh_authorized_keys = [trimspace(tls_private_key.login.public_key_openssh)]
      ssh_keys = {
        ed25519_private = tls_private_key.host[each.key].private_key_openssh
        ed25519_public  = trimspace(tls_private_key.host[each.key].public_key_openssh)
      }
    },
    each.key == "hub" ? local.mount_data : null,
  ))}"

  dynamic "cpu_options" {
    for_each = can(regex(local.nests, each.value.type)) ? ["enabled"] : []

    content {
      nested_virtualization = cpu_options.value
    }
  }

  # One hop keeps the answers from crossing the sandboxes' bridge.
  metadata_options {
    http_endpoint               = "enabled"
    http_tokens                 = "required"
    http_put_response_hop_limit = 1
  }

  root_block_device {
    volume_type = "gp3"
    volume_size = var.root_gib
    encrypted   = true
  }

  # A new Debian image must not replace a machine in the middle of a workshop.
  lifecycle {
    ignore_changes = [ami]
  }
}
