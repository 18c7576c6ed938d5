variable "name" {
  description = "Starts the name of everything in AWS. Two hubs in one account need two."
  type        = string
  default     = "sandhub"
  nullable    = false

  validation {
    condition     = can(regex("^[a-z][a-z0-9-]{0,31}$", var.name)) && !startswith(var.name, "sg-")
    error_message = "Write name as up to 32 lower-case letters, digits and dashes, such as \"lab\". AWS reserves \"sg-\"."
  }
}

variable "domain" {
  description = "The hub's host name, such as lab.example.org."
  type        = string
  nullable    = false

  validation {
    condition     = can(regex("^([a-z0-9]([a-z0-9-]*[a-z0-9])?\\.)+[a-z][a-z0-9-]+$", var.domain))
    error_message = "Write domain as a host name in lower case, with no scheme and no final dot, such as \"lab.example.org\"."
  }
}

variable "zone_id" {
  description = "The public Route 53 zone that gets the domain's record."
  type        = string
  nullable    = false

  validation {
    condition     = can(regex("^[A-Z0-9]+$", var.zone_id))
    error_message = "Write zone_id as the zone's id, such as \"Z0123456789ABC\", not as its name."
  }
}

variable "subnet_id" {
  description = "A subnet with a route to an internet gateway. The data volume is tied to its availability zone."
  type        = string
  nullable    = false

  validation {
    condition     = startswith(var.subnet_id, "subnet-")
    error_message = "Write subnet_id as a subnet's id, such as \"subnet-0123456789abcdef0\"."
  }
}

variable "ssh_cidrs" {
  description = "The networks that may use SSH. Terraform must run in one."
  type        = set(string)
  nullable    = false

  validation {
    condition     = length(var.ssh_cidrs) > 0 && alltrue([for cidr in var.ssh_cidrs : can(cidrnetmask(cidr)) && try(cidrsubnet(cidr, 0, 0), "") == cidr])
    error_message = "Write ssh_cidrs as one or more IPv4 networks, such as [\"203.0.113.7/32\"] or [\"203.0.113.0/24\"]."
  }
}

variable "api_token" {
  description = "The API's token. The sandhub provider's block needs the same."
  type        = string
  sensitive   = true
  nullable    = false

  validation {
    condition     = length(trimspace(var.api_token)) >= 16
    error_message = "api_token is shorter than 16 characters, and the API faces the internet. Make one with `openssl rand -hex 24`."
  }
}

variable "admins" {
  description = "The names that can log in to the admin's pages with admin_key."
  type        = list(string)
  default     = []
  nullable    = false
}

variable "admin_key" {
  description = "The admins' key."
  type        = string
  default     = null
  sensitive   = true

  validation {
    condition     = (var.admin_key != null) == (length(var.admins) > 0)
    error_message = "Write both admins and admin_key, or neither."
  }
}

variable "instance_type" {
  description = "The hub's instance type. Sandboxes run on it too."
  type        = string
  default     = "m8i.2xlarge"
  nullable    = false

  validation {
    condition     = var.runtime_class != "kata" || can(regex(local.has_kvm, var.instance_type))
    error_message = "instance_type \"${var.instance_type}\" has no KVM, which Kata needs. Write a c8i, m8i, r8i or metal type, or runtime_class = \"gvisor\"."
  }
}

variable "nodes" {
  description = "Further nodes: an instance type for each name."
  type        = map(string)
  default     = {}
  nullable    = false

  validation {
    condition     = alltrue([for name in keys(var.nodes) : name != "hub" && can(regex("^[a-z0-9][a-z0-9-]{0,62}$", name))])
    error_message = "Name nodes with lower-case letters, digits and dashes, such as \"node-1\". \"hub\" is taken."
  }

  validation {
    condition     = var.runtime_class != "kata" || alltrue([for type in values(var.nodes) : can(regex(local.has_kvm, type))])
    error_message = "One of nodes has no KVM, which Kata needs. Write a c8i, m8i, r8i or metal type, or runtime_class = \"gvisor\"."
  }
}

variable "revoked_nodes" {
  description = "The names of former nodes that are no longer trusted."
  type        = list(string)
  default     = null
}

variable "runner" {
  description = "nomad, which is the default, or docker for a hub with no further nodes. A change ends every sandbox."
  type        = string
  default     = null

  validation {
    condition     = contains(["nomad", "docker"], coalesce(var.runner, "nomad"))
    error_message = "Write runner as \"nomad\" or \"docker\"."
  }
}

variable "runtime_class" {
  description = "kata, or gvisor for instance types without KVM."
  type        = string
  default     = "kata"
  nullable    = false

  validation {
    condition     = contains(["kata", "gvisor"], var.runtime_class)
    error_message = "Write runtime_class as \"kata\" or \"gvisor\"."
  }
}

variable "images" {
  description = "The images to put on every machine, as in sandhub_host."
  type = list(object({
    archive   = optional(string)
    reference = optional(string)
    username  = optional(string)
    password  = optional(string)
  }))
  default  = []
  nullable = false

  validation {
    condition     = alltrue([for image in var.images : (image.archive == null) != (image.reference == null)])
    error_message = "Give each of images either an archive or a reference, such as { reference = \"python:3.13\" }."
  }
}

variable "root_gib" {
  description = "The size of each machine's root volume, which holds the images and the sandboxes' disks."
  type        = number
  default     = 200
  nullable    = false

  validation {
    condition     = var.root_gib >= 20 && var.root_gib == floor(var.root_gib)
    error_message = "Write root_gib as a whole number, 20 or more."
  }
}

variable "data_volume" {
  description = "The volume of the hub's database and certificates: its size, a snapshot to start from, and whether a destroy leaves one."
  type = object({
    gib            = optional(number, 20)
    snapshot_id    = optional(string)
    final_snapshot = optional(bool, true)
  })
  default  = {}
  nullable = false

  validation {
    condition     = var.data_volume.gib >= 1 && var.data_volume.gib == floor(var.data_volume.gib)
    error_message = "Write data_volume.gib as a whole number, 1 or more."
  }
}

variable "create_sandbox_role" {
  description = "Gives each sandbox a credential for warehouse, from an IAM role that only the hub may assume."
  type        = bool
  default     = false
  nullable    = false
}

variable "warehouse" {
  description = "The folder that the hub queries, such as s3://acme/warehouse. It must be known at plan time."
  type        = string
  default     = null

  validation {
    condition     = !var.create_sandbox_role || var.warehouse != null
    error_message = "create_sandbox_role needs a folder to read. Write, for example, warehouse = \"s3://acme/warehouse\"."
  }

  validation {
    condition     = var.warehouse == null || (can(regex("^s3://[a-z0-9][a-z0-9.-]+(/[^/*?$]+)+/?$", var.warehouse)) && !can(regex("/\\.\\.?(/|$)|\\s$", var.warehouse)))
    error_message = "Write warehouse as a folder in S3, such as \"s3://acme/warehouse\". A whole bucket, .., *, ? and $ are refused."
  }
}

variable "warehouse_region" {
  description = "The region of the warehouse's bucket, if it is not the hub's."
  type        = string
  default     = null

  validation {
    condition     = var.warehouse_region == null || can(regex("^[a-z]+(-[a-z]+)+-[0-9]+$", var.warehouse_region))
    error_message = "Write warehouse_region as a region, such as \"eu-west-1\"."
  }
}

variable "warehouse_kms_key_arn" {
  description = "The KMS key that the warehouse is encrypted with. Both roles may use it through S3."
  type        = string
  default     = null

  validation {
    condition     = var.warehouse_kms_key_arn == null || (var.warehouse != null && can(regex("^arn:aws[a-z-]*:kms:[a-z0-9-]+:[0-9]{12}:key/[A-Za-z0-9-]+$", var.warehouse_kms_key_arn)))
    error_message = "Write warehouse_kms_key_arn as the ARN of one key, not of an alias, and write warehouse too."
  }
}

variable "sql_binary" {
  description = "The hub's sandhub-sql, as in sandhub_host, if the provider has none for its architecture."
  type = object({
    path   = optional(string)
    url    = optional(string)
    sha256 = optional(string)
  })
  default = null
}
