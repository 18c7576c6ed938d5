package process

import "syscall"

func unshareNetwork(*syscall.SysProcAttr) {}

func canDenyNetwork() bool { return false }
