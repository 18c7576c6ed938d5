package btrfs

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"
)

// From linux/btrfs.h.
const (
	ioctlInfo       = 0x8400941f
	ioctlQuota      = 0xc0109428
	ioctlRescan     = 0x4040942c
	ioctlRescanWait = 0x942e
	enableSimple    = 4
)

// An argument is large enough for each of the ioctls.
type argument struct {
	words [2]uint64
	fsid  [16]byte
	_     [992]byte
}

func ioctl(dir string, request uintptr, arg *argument) error {
	f, err := os.Open(dir)
	if err != nil {
		return err
	}
	defer f.Close()
	if _, _, errno := unix.Syscall(unix.SYS_IOCTL, f.Fd(), request, uintptr(unsafe.Pointer(arg))); errno != 0 {
		return errno
	}
	return nil
}

// UseSimpleQuotas turns on the kind of quota that cannot lapse. It needs Linux
// 6.7, and after it no older kernel can mount the file system.
func UseSimpleQuotas(dir string) error {
	return ioctl(dir, ioctlQuota, &argument{words: [2]uint64{enableSimple}})
}

// MendQuotas counts again if the kernel has stopped counting, and reports whether
// it had. It does nothing on another file system.
func MendQuotas(dir string) (lapsed bool, err error) {
	var info argument
	if ioctl(dir, ioctlInfo, &info) != nil {
		return false, nil
	}
	// A kernel that lacks this file never stops counting.
	id := info.fsid
	flag, _ := os.ReadFile(fmt.Sprintf("/sys/fs/btrfs/%x-%x-%x-%x-%x/qgroups/inconsistent", id[:4], id[4:6], id[6:8], id[8:10], id[10:]))
	if strings.TrimSpace(string(flag)) != "1" {
		return false, nil
	}
	if err := ioctl(dir, ioctlRescan, &argument{}); err != nil && !errors.Is(err, unix.EINPROGRESS) {
		return true, fmt.Errorf("btrfs does not enforce disk limits in %s, and its quotas cannot be rescanned: %w", dir, err)
	}
	return true, ioctl(dir, ioctlRescanWait, nil)
}
