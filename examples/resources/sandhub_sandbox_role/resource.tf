resource "sandhub_sandbox_role" "data" {
  name                  = "sandhub-sandbox"
  warehouse             = "s3://acme/warehouse"
  trusted_principal_arn = "arn:aws:iam::123456789012:role/sandhub-hub"
}
