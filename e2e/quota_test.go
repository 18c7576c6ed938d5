//go:build e2e

package e2e

import (
	"os/exec"
	"testing"

	"github.com/sandhub/sandhub/internal/node/btrfs"
	"github.com/sandhub/sandhub/internal/testkit/rig"
)

func TestADiskLimitOnBtrfsIsKeptInForce(t *testing.T) {
	rig.Testbed(t)
	for kind, enable := range map[string]func(dir string){
		"ordinary": func(dir string) { rig.Run(t, "sh", "-ec", `btrfs quota enable "$0"; btrfs quota rescan -w "$0"`, dir) },
		"simple": func(dir string) {
			if err := btrfs.UseSimpleQuotas(dir); err != nil {
				t.Fatal(err)
			}
		},
	} {
		dir := t.TempDir()
		rig.Run(t, "sh", "-ec", `truncate -s 1G "$1/disk"; mkfs.btrfs -q "$1/disk"; mount -o loop "$1/disk" "$0"`, dir, t.TempDir())
		t.Cleanup(func() { rig.Run(t, "umount", dir) })
		enable(dir)
		// A snapshot into another group is the quickest way to make the kernel give up.
		rig.Run(t, "sh", "-ec", `cd "$0"; btrfs subvolume create box; btrfs qgroup limit 16M box
			btrfs qgroup create 1/1 .; btrfs subvolume snapshot -i 1/1 box copy`, dir)
		overfills := func() bool {
			return exec.Command("sh", "-ec", `cd "$0"/box; for i in 1 2 3 4 5 6; do dd if=/dev/zero of=$$-$i bs=1M count=6; sync -f .; done`, dir).Run() == nil
		}
		lapses := kind == "ordinary"
		if overfills() != lapses {
			t.Errorf("with %s quotas left alone, the limit holds: %t", kind, lapses)
		}
		if lapsed, err := btrfs.MendQuotas(dir); lapsed != lapses || err != nil || overfills() {
			t.Errorf("with %s quotas, mending gave %t and %v, or the limit does not hold", kind, lapsed, err)
		}
	}
}
