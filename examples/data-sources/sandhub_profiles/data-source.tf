data "sandhub_profiles" "all" {}

output "memory" {
  value = { for name, profile in data.sandhub_profiles.all.profiles : name => profile.memory }
}
