package profile

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/sandhub/sandhub/internal/definition/fields"
)

const (
	leastMilliCPU = 10 // the kernel's smallest quota
	mostMilliCPU  = 1024 * 1000
	leastBytes    = 8 << 20
	mostBytes     = 64 << 40
)

// The digits are bounded because ParseQuantity takes minutes over 1e999999999.
const boundedNumber = `(\d{1,18}(?:\.\d{0,18})?|\.\d{1,18})`

var quantityParts = regexp.MustCompile(`^` + boundedNumber + `\s*([eE]\d{1,2}|[A-Za-z]{0,3})$`)

// readCPU returns a number of cores in Kubernetes' spelling.
func readCPU(r *fields.Reader, field string) *string {
	text := r.String(field, "2")
	if text == nil {
		return nil
	}
	parts := quantityParts.FindStringSubmatch(*text)
	if parts == nil || (parts[2] != "" && parts[2] != "m") {
		r.Refuse(field, `%q is not a number of cores. Write, for example, "2", "0.5" or "500m".`, *text)
		return nil
	}
	spelled := parts[1] + parts[2]
	cores := resource.MustParse(spelled)
	if cores.CmpInt64(mostMilliCPU/1000) > 0 || cores.MilliValue() < leastMilliCPU {
		r.Refuse(field, `%q is out of range. Write from "10m" to "1024" cores, where "m" means thousandths.`, *text)
		return nil
	}
	return &spelled
}

// readSize returns a number of bytes in Kubernetes' spelling. It mends what can
// mean only one thing ("2 gi", "2GiB"), and refuses what cannot ("2GB", "2g").
func readSize(r *fields.Reader, field string) *string {
	text := r.String(field, "2Gi")
	if text == nil {
		return nil
	}
	refuse := func(format string, args ...any) *string {
		r.Refuse(field, "%q %s", *text, fmt.Sprintf(format, args...))
		return nil
	}
	parts := quantityParts.FindStringSubmatch(*text)
	if parts == nil {
		return refuse(`is not a size. Write, for example, "512Mi" or "2Gi".`)
	}
	number, unit := parts[1], parts[2]
	switch lower := strings.ToLower(unit); {
	case unit == "m":
		return refuse(`is %s, because "m" means thousandths. Write "%sMi".`, thousandthsInWords(number), number)
	case unit == "k" || unit == "M" || unit == "G" || unit == "T":
	case binaryUnit.MatchString(lower):
		unit = strings.ToUpper(lower[:1]) + "i"
	case ambiguousUnit.MatchString(lower):
		return refuse(`could count in powers of 1000 or of 1024. Write "%s%si".`, number, strings.ToUpper(lower[:1]))
	}
	spelled := number + unit
	size, err := resource.ParseQuantity(spelled)
	switch {
	case err != nil:
		return refuse(`is not a size. Write, for example, "512Mi" or "2Gi".`)
	case unit == "" && size.CmpInt64(128) < 0 && !size.IsZero():
		return refuse(`has no unit, so it counts bytes. Write "%sGi".`, number)
	case unit == "" && size.CmpInt64(leastBytes) < 0 && !size.IsZero():
		return refuse(`has no unit, so it counts bytes. Write "%sMi".`, number)
	case size.CmpInt64(leastBytes) < 0 || size.CmpInt64(mostBytes) > 0:
		return refuse(`is out of range. Write a size from "8Mi" to "64Ti".`)
	}
	return &spelled
}

var (
	binaryUnit    = regexp.MustCompile(`^[kmgt]ib?$`)
	ambiguousUnit = regexp.MustCompile(`^[kmgt]b?$`)
)

func thousandthsInWords(number string) string {
	thousandths, _ := strconv.ParseFloat(number, 64)
	switch {
	case thousandths >= 500 && thousandths <= 512:
		return "half a byte"
	case thousandths < 1000:
		return "less than a byte"
	}
	return fmt.Sprintf("only %g bytes", thousandths/1000)
}

func milliIn(quantity string) int64 {
	parsed, _ := resource.ParseQuantity(quantity)
	return parsed.MilliValue()
}

func bytesIn(quantity string) int64 {
	parsed, _ := resource.ParseQuantity(quantity)
	return parsed.Value()
}

func formatCPU(milli int64) string {
	return strconv.FormatFloat(float64(milli)/1000, 'f', -1, 64)
}

// formatSize gives each number of bytes one spelling. Versions hash it, so it
// cannot follow a library's taste.
func formatSize(bytes int64) string {
	units := []struct {
		suffix string
		size   int64
	}{{"Ti", 1 << 40}, {"Gi", 1 << 30}, {"Mi", 1 << 20}, {"G", 1e9}, {"M", 1e6}, {"Ki", 1 << 10}}
	for _, unit := range units {
		if bytes%unit.size == 0 {
			return strconv.FormatInt(bytes/unit.size, 10) + unit.suffix
		}
	}
	return strconv.FormatInt(bytes, 10)
}
