// Package kata knows what sandhub needs of Kata Containers: the settings that
// differ from its stock ones, and how large a virtual machine must be.
package kata

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"
)

// Config is the file for QEMU in Kata's own archive.
const Config = "/opt/kata/share/defaults/kata-containers/runtime-rs/configuration-qemu-runtime-rs.toml"

// DropInPath is where sandhub's settings go, for Kata to lay them over a config file.
func DropInPath(config string) string { return filepath.Join(dropInDir(config), "50-sandhub.toml") }

// dropInDir follows links, as Kata does.
func dropInDir(config string) string {
	resolved, _ := filepath.EvalSymlinks(config)
	return filepath.Join(filepath.Dir(cmp.Or(resolved, config)), "config.d")
}

// settings are the keys of Kata's config that matter here.
type settings struct {
	Hypervisor struct {
		QEMU struct {
			// Kata 3 has no such key, and refuses a file that does.
			OverheadMemory *int   `toml:"overhead_memory"`
			Seccomp        string `toml:"seccomp_sandbox"`
			LogLevel       string `toml:"log_level"`
		} `toml:"qemu"`
	} `toml:"hypervisor"`
	Agent struct {
		Kata struct {
			ConnectMillis  int    `toml:"reconnect_timeout_ms"`
			RequestSeconds int    `toml:"create_container_timeout"`
			LogLevel       string `toml:"log_level"`
		} `toml:"kata"`
	} `toml:"agent"`
	Runtime struct {
		NoGuestSeccomp bool   `toml:"disable_guest_seccomp"`
		FixedSize      bool   `toml:"static_sandbox_resource_mgmt"`
		OneCgroup      bool   `toml:"sandbox_cgroup_only"`
		LogLevel       string `toml:"log_level"`
	} `toml:"runtime"`
}

// patienceSeconds allows for a room of guests that boot at once, and is below the hub's limit for a start.
const patienceSeconds = 240

// DropIn returns the content of DropInPath, for the Kata that a config file came with.
func DropIn(config string) ([]byte, error) {
	var stock, own settings
	if _, err := toml.DecodeFile(config, &stock); err != nil {
		return nil, fmt.Errorf("reading %s: %w", config, err)
	}
	qemu, agent, runtime := &own.Hypervisor.QEMU, &own.Agent.Kata, &own.Runtime
	if stock.Hypervisor.QEMU.OverheadMemory != nil {
		qemu.OverheadMemory = new(guestOverheadMiB)
	}
	qemu.Seccomp = strings.Join(qemuFilter, ",")
	agent.ConnectMillis, agent.RequestSeconds = patienceSeconds*1000, patienceSeconds
	runtime.FixedSize, runtime.OneCgroup = true, true
	qemu.LogLevel, agent.LogLevel, runtime.LogLevel = "warn", "warn", "warn"
	return toml.Marshal(own)
}

// Shortcomings reads a config file with its drop-ins, as Kata does, and says what
// follows from each setting that is weaker than in DropIn.
func Shortcomings(config string) ([]string, error) {
	dropIns, err := os.ReadDir(dropInDir(config))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	files := []string{config}
	for _, entry := range dropIns {
		files = append(files, filepath.Join(dropInDir(config), entry.Name()))
	}
	var s settings
	for _, file := range files {
		if _, err := toml.DecodeFile(file, &s); err != nil {
			return nil, fmt.Errorf("reading %s: %w", file, err)
		}
	}
	return s.shortcomings(), nil
}

var qemuFilter = []string{"on", "obsolete=deny", "elevateprivileges=deny", "spawn=deny", "resourcecontrol=deny"}

func (s settings) shortcomings() (found []string) {
	qemu, agent, runtime := s.Hypervisor.QEMU, s.Agent.Kata, s.Runtime
	note := func(weak bool, consequence string) {
		if weak {
			found = append(found, consequence)
		}
	}
	talkative := func(level string) bool { return !slices.Contains([]string{"warn", "error", "critical"}, level) }
	note(qemu.OverheadMemory != nil && *qemu.OverheadMemory < guestOverheadMiB, "a guest's kernel takes from its owner's memory (overhead_memory)")
	missing := func(part string) bool { return !slices.Contains(strings.Split(qemu.Seccomp, ","), part) }
	note(slices.ContainsFunc(qemuFilter, missing), "QEMU's seccomp filter is off, or allows too much (seccomp_sandbox)")
	note(runtime.NoGuestSeccomp, "a guest's processes have no seccomp filter (disable_guest_seccomp)")
	note(agent.ConnectMillis < patienceSeconds*1000, "a guest has too little time to boot in a rush (reconnect_timeout_ms)")
	note(agent.RequestSeconds < patienceSeconds, "a guest has too little time to answer in a rush (create_container_timeout)")
	note(!runtime.FixedSize, "a VM is not sized by its profile (static_sandbox_resource_mgmt)")
	note(!runtime.OneCgroup, "a part of a VM is outside its CPU cap (sandbox_cgroup_only)")
	note(slices.ContainsFunc([]string{qemu.LogLevel, agent.LogLevel, runtime.LogLevel}, talkative), "sandboxes' secrets reach the journal (log_level)")
	return found
}
