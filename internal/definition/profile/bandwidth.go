package profile

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/sandhub/sandhub/internal/definition/fields"
)

// Below these, a page or a program takes so long to load that a start times out.
const (
	leastNetworkBandwidth = 125_000 // 1Mbit
	leastDiskBandwidth    = 1_000_000
	mostBandwidth         = 100e9
)

var (
	perSecond      = regexp.MustCompile(`(?i)\s*/\s*s(ec(ond)?)?$`)
	bandwidthParts = regexp.MustCompile(`^` + boundedNumber + `\s*([A-Za-z]{0,6})$`)
	bitUnit        = regexp.MustCompile(`^[kKmMgG]((?i:bits?)|bps)$`)
	looseUnit      = regexp.MustCompile(`^[kmg](b|bps|bytes?)?$`)
)

// readBandwidth returns bytes a second as a size in Kubernetes' spelling. It mends what can
// mean only one thing ("10MiB/s", "100Mbit", "1Gbps"), and refuses what cannot ("10MB/s", "10Mb").
func readBandwidth(r *fields.Reader, field string, least int64) *string {
	text := r.String(field, "10Mi")
	if text == nil {
		return nil
	}
	refuse := func(format string, args ...any) *string {
		r.Refuse(field, "%q %s", *text, fmt.Sprintf(format, args...))
		return nil
	}
	const malformed = `is not a bandwidth. Write, for example, "10Mi" for bytes a second, or "100Mbit". For no cap, leave it out.`
	parts := bandwidthParts.FindStringSubmatch(perSecond.ReplaceAllString(*text, ""))
	if parts == nil {
		return refuse(malformed)
	}
	number, unit := parts[1], parts[2]
	inBits := bitUnit.MatchString(unit)
	switch lower := strings.ToLower(unit); {
	case unit == "" || unit == "k" || unit == "M" || unit == "G":
	case inBits:
		unit = strings.Replace(strings.ToUpper(unit[:1]), "K", "k", 1)
	case binaryUnit.MatchString(lower):
		unit = strings.ToUpper(lower[:1]) + "i"
	case looseUnit.MatchString(lower):
		return refuse(`could be read in more than one way. Write "%[1]si" for bytes a second, or "%[1]sbit" for bits.`, number+strings.ToUpper(lower[:1]))
	default:
		return refuse(malformed)
	}
	spelled := number + unit
	rate, err := resource.ParseQuantity(spelled)
	if err != nil {
		return refuse(malformed)
	}
	if inBits && rate.CmpInt64(8*mostBandwidth) <= 0 {
		rate = *resource.NewQuantity(rate.Value()/8, resource.DecimalSI)
		spelled = rate.String()
	}
	switch {
	case unit == "" && rate.CmpInt64(1) >= 0 && rate.CmpInt64(10_000) <= 0:
		return refuse(`has no unit, so it counts bytes a second. Write "%[1]sMi", or "%[1]sMbit" for bits.`, number)
	case rate.CmpInt64(least) < 0 || rate.CmpInt64(mostBandwidth) > 0:
		return refuse(`is out of range. Write from %q to %q. For no cap, leave it out.`, formatBandwidth(least), formatBandwidth(mostBandwidth))
	}
	return &spelled
}

// formatBandwidth gives each rate one spelling, which versions hash: a size, unless only the bits are round.
func formatBandwidth(bytes int64) string {
	const megabit = 1e6 / 8
	if bytes%megabit == 0 && bytes%1e6 != 0 {
		return strconv.FormatInt(bytes/megabit, 10) + "Mbit"
	}
	return formatSize(bytes)
}
