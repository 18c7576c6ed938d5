output "join_url" {
  description = "Where participants type the key."
  value       = sandhub_workshop.this.join_url
}

output "key" {
  description = "What participants type."
  value       = sandhub_workshop.this.key
  sensitive   = true
}

output "profile" {
  description = "The profile's name."
  value       = sandhub_profile.this.name
}
