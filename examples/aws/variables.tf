variable "zone" {
  description = "A public Route 53 zone, such as example.org. The hub is lab.<zone>."
  type        = string
}

variable "availability_zone" {
  description = "Where the machines go, such as us-east-1a. It needs a default subnet."
  type        = string
}

variable "ssh_cidr" {
  description = "The network that Terraform runs in, such as 203.0.113.7/32."
  type        = string
}

variable "api_token" {
  description = "The API's token."
  type        = string
  sensitive   = true
}

variable "admin_key" {
  description = "The key of the admin, whose name is admin."
  type        = string
  sensitive   = true
}

variable "nodes" {
  description = "Further nodes: an instance type for each name."
  type        = map(string)
  default     = {}
}

variable "warehouse" {
  description = "A folder in S3 for the hub and its sandboxes to read, such as s3://acme/warehouse."
  type        = string
  default     = null
}

variable "warehouse_kms_key_arn" {
  description = "The KMS key that the warehouse is encrypted with, if it is your own."
  type        = string
  default     = null
}
