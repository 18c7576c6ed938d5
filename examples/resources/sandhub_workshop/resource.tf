resource "sandhub_workshop" "intro" {
  name     = "intro"
  profiles = [sandhub_profile.lab.name]
  seats    = 80
}

output "key" {
  value     = sandhub_workshop.intro.key
  sensitive = true
}
