resource "aws_ebs_volume" "data" {
  availability_zone = data.aws_subnet.this.availability_zone
  type              = "gp3"
  size              = var.data_volume.gib
  snapshot_id       = var.data_volume.snapshot_id
  final_snapshot    = var.data_volume.final_snapshot
  encrypted         = true
  tags              = { Name = "${var.name}-data" }

  # A subnet in another zone then fails to attach the volume, and does not replace it.
  lifecycle {
    ignore_changes = [availability_zone]
  }
}

resource "aws_volume_attachment" "data" {
  volume_id                      = aws_ebs_volume.data.id
  instance_id                    = aws_instance.machine["hub"].id
  device_name                    = "/dev/sdf"
  stop_instance_before_detaching = true # it is mounted
}

locals {
  data_device = "/dev/disk/by-id/nvme-Amazon_Elastic_Block_Store_${replace(aws_ebs_volume.data.id, "-", "")}"

  # The volume is attached after the boot has begun, so systemd waits for it, and
  # formats it only if it is blank. The hub's unit does not start without the mount.
  mount_data = {
    write_files = [{
      path    = "/etc/fstab"
      append  = true
      content = "${local.data_device} /var/lib/sandhub ext4 nofail,x-systemd.makefs,x-systemd.growfs,x-systemd.device-timeout=10min 0 2\n"
    }]
    runcmd = ["systemctl daemon-reload", "systemctl start var-lib-sandhub.mount"]
  }
}
