resource "aws_iam_role" "hub" {
  name = "${var.name}-hub"

  assume_role_policy = jsonencode({
    Version   = "2012-10-17"
    Statement = [{ Effect = "Allow", Action = "sts:AssumeRole", Principal = { Service = "ec2.amazonaws.com" } }]
  })
}

resource "aws_iam_instance_profile" "hub" {
  name = "${var.name}-hub"
  role = aws_iam_role.hub.name
}

locals {
  bucket_arn = var.warehouse == null ? null : "arn:${split(":", aws_iam_role.hub.arn)[1]}:s3:::${split("/", var.warehouse)[2]}"

  # The closing slash keeps warehouse from covering warehouse-private.
  folder = var.warehouse == null ? null : "${trimsuffix(regex("^s3://[^/]+/(.+)$", var.warehouse)[0], "/")}/"
}

resource "aws_iam_role_policy" "read_warehouse" {
  count = var.warehouse == null ? 0 : 1

  name = "read-warehouse"
  role = aws_iam_role.hub.name

  policy = jsonencode({
    Version = "2012-10-17"
    Statement = concat(
      [
        { Effect = "Allow", Action = "s3:GetObject", Resource = "${local.bucket_arn}/${local.folder}*" },
        { Effect = "Allow", Action = "s3:ListBucket", Resource = local.bucket_arn, Condition = { StringLike = { "s3:prefix" = "${local.folder}*" } } },
      ],
      [for key in compact([var.warehouse_kms_key_arn]) :
        { Effect = "Allow", Action = "kms:Decrypt", Resource = key, Condition = { StringLike = { "kms:ViaService" = "s3.*" } } }
      ],
    )
  })
}

resource "sandhub_sandbox_role" "this" {
  count = var.create_sandbox_role ? 1 : 0

  name                  = "${var.name}-sandbox"
  warehouse             = var.warehouse
  kms_key_arn           = var.warehouse_kms_key_arn
  trusted_principal_arn = aws_iam_role.hub.arn

  lifecycle {
    postcondition {
      condition     = split(":", self.arn)[4] == split(":", aws_iam_role.hub.arn)[4]
      error_message = "The sandbox role is in another account than the hub, since the sandhub provider does not read the aws provider's block. Choose the account for both with AWS_PROFILE."
    }
  }
}

resource "aws_iam_role_policy" "assume_sandbox_role" {
  count = var.create_sandbox_role ? 1 : 0

  name = "assume-sandbox-role"
  role = aws_iam_role.hub.name

  policy = jsonencode({
    Version   = "2012-10-17"
    Statement = [{ Effect = "Allow", Action = "sts:AssumeRole", Resource = sandhub_sandbox_role.this[0].arn }]
  })
}
