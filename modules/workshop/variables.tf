# The provider validates each value at plan time, in the hub's own words. The rules
# here are only those that it cannot know.

variable "name" {
  description = "The name of both the profile and the workshop. Changing it ends every seat."
  type        = string
  nullable    = false
}

variable "image" {
  description = "The Docker image of each sandbox."
  type        = string
  nullable    = false

  validation {
    condition     = trimspace(var.image) != ""
    error_message = "image is blank. Write a Docker image, such as \"python:3.13\"."
  }
}

variable "seats" {
  description = "The most sandboxes at once. Others wait in line."
  type        = number
  nullable    = false
}

variable "app" {
  description = "The web app to run, as in sandhub_profile. Null gives a terminal."
  type = object({
    command      = optional(list(string))
    port         = optional(number)
    ready_path   = optional(string)
    start_path   = optional(string)
    strip_prefix = optional(bool)
  })
  default = null
}

variable "tools" {
  description = "Any of terminal, ports and files. Null is all three if there is no app, and else none."
  type        = list(string)
  default     = null
}

variable "user" {
  description = "root, or a user's number. Null is the image's user, or 1000 in place of root."
  type        = string
  default     = null
}

variable "env" {
  description = "Environment variables of each sandbox."
  type        = map(string)
  default     = null
}

variable "cpu" {
  description = "Each sandbox's cap, in cores. Null is 1."
  type        = string
  default     = null
}

variable "cpu_reserve" {
  description = "The cores set aside for each sandbox. Null is the cap."
  type        = string
  default     = null
}

variable "memory" {
  description = "Each sandbox's memory. Null is 1Gi."
  type        = string
  default     = null
}

variable "disk" {
  description = "Makes the root writable up to this size. Null keeps it read-only."
  type        = string
  default     = null
}

variable "network_bandwidth" {
  description = "Each sandbox's cap on the network, each way, such as 10Mi (bytes a second) or 100Mbit. Null is none."
  type        = string
  default     = null
}

variable "disk_bandwidth" {
  description = "Each sandbox's cap on disk reads and on writes, such as 50Mi (bytes a second). Null is none."
  type        = string
  default     = null
}

variable "egress" {
  description = "The host names and CIDRs that a sandbox may reach, or full. Null is none."
  type        = list(string)
  default     = null
}

variable "idle_timeout" {
  description = "How long a sandbox may go without activity, such as 90m. Null is the hub's default."
  type        = string
  default     = null
}

variable "warm_pool_size" {
  description = "How many sandboxes to keep ready."
  type        = number
  default     = 0
  nullable    = false

  validation {
    condition     = var.warm_pool_size <= var.seats
    error_message = "warm_pool_size keeps more sandboxes ready than there are seats to take them. Write at most ${var.seats}."
  }
}

variable "key" {
  description = "What participants type. Null has the hub make one."
  type        = string
  default     = null
  sensitive   = true
}

variable "opens_at" {
  description = "When the workshop opens, in RFC 3339. Null is at once."
  type        = string
  default     = null
}

variable "closes_at" {
  description = "When the workshop closes, in RFC 3339. Null is never."
  type        = string
  default     = null
}
