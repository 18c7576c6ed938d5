output "url" {
  description = "Where people reach the hub."
  value       = local.url
}

output "public_ips" {
  description = "Each machine's address, by name. The hub's name is hub."
  value       = { for name, address in aws_eip.machine : name => address.public_ip }
}

output "hub_role_arn" {
  description = "The IAM role that the hub runs as."
  value       = aws_iam_role.hub.arn
}

output "sandbox_role_arn" {
  description = "The IAM role for sandboxes, or null without create_sandbox_role."
  value       = one(sandhub_sandbox_role.this[*].arn)
}

output "data_volume_id" {
  description = "The volume to back up."
  value       = aws_ebs_volume.data.id
}

output "ssh_private_key" {
  description = "Logs in to every machine, as admin."
  value       = tls_private_key.login.private_key_openssh
  sensitive   = true
}

output "known_hosts" {
  description = "The machines' keys, as lines for ~/.ssh/known_hosts."
  value       = join("", [for name, address in aws_eip.machine : "${address.public_ip} ${trimspace(tls_private_key.host[name].public_key_openssh)}\n"])
}
