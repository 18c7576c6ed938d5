// Package cgroups finds a container's cgroup on the node, under either version,
// and caps its disk bandwidth. The wrapper and the node agent share it.
package cgroups

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// A Group is the folder that has a container's settings for one controller.
type Group struct {
	Dir string
	V1  bool
}

// Find returns a process's cgroup, which must be named after its container: any other is shared.
// The controller has its name of version 1. The root is "/" outside of tests.
func Find(root string, pid int, controller, container string) (Group, error) {
	listed, err := os.ReadFile(filepath.Join(root, "proc", strconv.Itoa(pid), "cgroup"))
	if err != nil {
		return Group{}, err
	}
	var group Group
	for line := range strings.Lines(string(listed)) {
		_, rest, _ := strings.Cut(strings.TrimSpace(line), ":")
		controllers, path, _ := strings.Cut(rest, ":")
		if slices.Contains(strings.Split(controllers, ","), controller) {
			group = Group{Dir: filepath.Join(root, "sys/fs/cgroup", controller, path), V1: true}
			break
		} else if controllers == "" {
			group = Group{Dir: filepath.Join(root, "sys/fs/cgroup", path)}
		}
	}
	if container == "" || !strings.Contains(filepath.Base(group.Dir), container) {
		return Group{}, fmt.Errorf("it has no cgroup of its own, but %s", group.Dir)
	}
	return group, nil
}
