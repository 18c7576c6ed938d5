package kata

import "strconv"

// guestOverheadMiB is what Kata is set to add to every VM, for its kernel and its agent.
const guestOverheadMiB = 192

// GrowthBytes is what a VM needs beyond that, given its sandbox's memory. A kernel's tables
// grow with the memory that they describe, and at first so does the reserve that it keeps free.
func GrowthBytes(memory int64) int64 {
	const step = 2 << 20 // in which Kata counts
	return (memory + min(memory, 2<<30)) / 32 / step * step
}

// MilliCPUOverhead is Kata's own budget for a VM's kernel, QEMU and virtiofsd.
const MilliCPUOverhead = 250

// SizeAnnotations have Kata size a VM as it would a pod's. Otherwise it goes by the
// container's own limit, and the VM could not be the larger by a share of it.
func SizeAnnotations(memory, cpuPeriod, cpuQuota int64) map[string]string {
	const prefix = "io.kubernetes.cri."
	return map[string]string{
		prefix + "container-type":     "sandbox",
		prefix + "sandbox-memory":     strconv.FormatInt(memory+GrowthBytes(memory), 10),
		prefix + "sandbox-cpu-period": strconv.FormatInt(cpuPeriod, 10),
		prefix + "sandbox-cpu-quota":  strconv.FormatInt(cpuQuota, 10),
	}
}
