package agent

import (
	"bytes"
	"encoding/binary"
	"net/netip"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// listeningSockets returns those of processes with the mark, or all if there is none.
func listeningSockets(mark string) (found []socket, err error) {
	table, err := os.ReadFile("/proc/net/tcp")
	if err != nil {
		return nil, err
	}
	table6, _ := os.ReadFile("/proc/net/tcp6") // a kernel may have no IPv6
	addresses := parseSocketTable(string(table) + string(table6))
	if len(addresses) == 0 {
		return nil, nil
	}
	processes, _ := filepath.Glob("/proc/[0-9]*")
	for _, process := range processes {
		if mark != "" && !hasEntry(process, mark) {
			continue
		}
		descriptors, _ := os.ReadDir(process + "/fd")
		for _, descriptor := range descriptors {
			target, _ := os.Readlink(process + "/fd/" + descriptor.Name())
			if address, listens := addresses[target]; listens {
				name, _ := os.ReadFile(process + "/comm")
				found = append(found, socket{address, strings.TrimSpace(string(name))})
				delete(addresses, target)
			}
		}
	}
	if mark == "" { // a process can hide its descriptors
		for _, address := range addresses {
			found = append(found, socket{address: address})
		}
	}
	return found, nil
}

func hasEntry(process, entry string) bool {
	environ, _ := os.ReadFile(process + "/environ")
	return bytes.Contains(append([]byte{0}, environ...), []byte("\x00"+entry+"\x00"))
}

// parseSocketTable returns the addresses that are listened on, by what a descriptor's link to each says.
func parseSocketTable(table string) map[string]netip.AddrPort {
	const addressField, stateField, inodeField, listening = 1, 3, 9, "0A"
	addresses := map[string]netip.AddrPort{}
	for line := range strings.Lines(table) {
		fields := strings.Fields(line)
		if len(fields) <= inodeField || fields[stateField] != listening {
			continue
		}
		words, portText, _ := strings.Cut(fields[addressField], ":")
		var raw []byte
		for ; len(words) >= 8; words = words[8:] {
			word, _ := strconv.ParseUint(words[:8], 16, 32)
			raw = binary.NativeEndian.AppendUint32(raw, uint32(word))
		}
		address, ok := netip.AddrFromSlice(raw)
		if port, err := strconv.ParseUint(portText, 16, 16); ok && err == nil {
			addresses["socket:["+fields[inodeField]+"]"] = netip.AddrPortFrom(address.Unmap(), uint16(port))
		}
	}
	return addresses
}
