package profile

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func withBandwidth(text string) string { return fmt.Sprintf(`{"network_bandwidth": %q}`, text) }

func TestBandwidthIsReadAsPeopleWriteIt(t *testing.T) {
	for bytes, spellings := range map[int64][]string{
		10 << 20:   {"10Mi", "10Mi/s", "10MiB/s", " 10 mib / sec ", "10240Ki", "10485760"},
		10_000_000: {"10M", "10M/s", "80Mbit", "0.01G"},
		12_500_000: {"100Mbit", "100 Mbit/s", "100mbit", "100Mbps", "100 mbps", "100MBit/s", "0.1Gbit", "100000Kbps", "12.5M"},
		125_000:    {"1Mbit", "125k"},
		100 * 1e9:  {"100G", "800Gbit"},
	} {
		for _, text := range spellings {
			p := parse(t, withBandwidth(text))
			if p.NetworkBandwidth != bytes || p.DiskBandwidth != 0 || p.Version != parse(t, withBandwidth(spellings[0])).Version {
				t.Errorf("%q is %d bytes a second, in version %s", text, p.NetworkBandwidth, p.Version)
			}
			expectStable(t, p)
		}
	}
}

func TestRefusedBandwidthsSayWhatToWrite(t *testing.T) {
	for text, want := range map[string]string{
		withBandwidth("10MB/s"):          `network_bandwidth "10MB/s" could be read in more than one way. Write "10Mi" for bytes a second, or "10Mbit" for bits.`,
		withBandwidth("100Mb"):           `or "100Mbit" for bits`,
		withBandwidth("10MBps"):          `Write "10Mi" for bytes`,
		withBandwidth("10m"):             `Write "10Mi" for bytes`,
		withBandwidth("100"):             `has no unit, so it counts bytes a second. Write "100Mi", or "100Mbit" for bits.`,
		withBandwidth("0"):               `For no cap, leave it out.`,
		withBandwidth("unlimited"):       `For no cap, leave it out.`,
		withBandwidth("999kbit"):         `is out of range. Write from "1Mbit" to "100G".`,
		withBandwidth("801Gbit"):         `is out of range`,
		withBandwidth("99999999999Gbit"): `is out of range`,
		withBandwidth("-1Mi"):            `is not a bandwidth`,
		withBandwidth("10Mi/min"):        `is not a bandwidth`,
		withBandwidth("1e999999999"):     `is not a bandwidth`,
		`{"disk_bandwidth": "512Ki"}`:    `disk_bandwidth "512Ki" is out of range. Write from "1M" to "100G".`,
	} {
		if _, err := Parse("small", input(t, text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", text, err, want)
		}
	}
}

func TestABandwidthsOneSpellingMeansTheSame(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		step := rapid.SampledFrom([]int64{1, 1 << 10, 125_000, 1 << 20, 1e9}).Draw(t, "step")
		bytes := step * rapid.Int64Range(leastNetworkBandwidth/step+1, mostBandwidth/step).Draw(t, "steps")
		if got := parse(t, withBandwidth(formatBandwidth(bytes))).NetworkBandwidth; got != bytes {
			t.Fatalf("%d is spelled %q, which is %d", bytes, formatBandwidth(bytes), got)
		}
	})
}

func TestABandwidthIsDrift(t *testing.T) {
	got := Drift(Diff(parse(t, `{"disk_bandwidth": "50MiB/s"}`), parse(t, withBandwidth("12.5M"))))
	if !strings.Contains(got, "(network_bandwidth from unset to 100Mbit; disk_bandwidth from 50Mi to unset)") {
		t.Errorf("got %s", got)
	}
}

// An older hub refuses a field that it does not know, even a null.
func TestAnUnsetBandwidthIsNotSent(t *testing.T) {
	if sent, _ := json.Marshal(parse(t, `{}`).Spec); strings.Contains(string(sent), "Bandwidth") {
		t.Errorf("got %s", sent)
	}
}
