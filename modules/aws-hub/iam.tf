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

resource "sandhub_sandbox_role" "this" {
  count = var.create_sandbox_role ? 1 : 0

  name                  = "${var.name}-sandbox"
  warehouse             = var.warehouse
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
