package fields

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	maxItems = 1000 // in a list or a map
	maxText  = 1024 // bytes in one field's text
)

// scalar is a string, number or bool as text, since HCL and Terraform convert
// among them freely.
type scalar string

func (s *scalar) UnmarshalJSON(raw []byte) error {
	switch raw[0] {
	case '"':
		return json.Unmarshal(raw, (*string)(s))
	case '[', '{', 'n':
		return errors.New("not a scalar")
	}
	*s = scalar(raw)
	return nil
}

// String reads text, without its outer spaces. Empty text counts as absent.
func (r *Reader) String(field, example string) *string {
	value := decode[scalar](r, field, "text", strconv.Quote(example))
	if value == nil {
		return nil
	}
	text := strings.TrimSpace(string(*value))
	if text == "" {
		return nil
	}
	if len(text) > maxText {
		r.Refuse(field, "is %d bytes. Write at most %d.", len(text), maxText)
		return nil
	}
	return &text
}

// Int reads a whole number from least to most.
func (r *Reader) Int(field string, least, most int64) *int64 {
	text := r.String(field, strconv.FormatInt(least, 10))
	if text == nil {
		return nil
	}
	number, err := strconv.ParseFloat(*text, 64)
	if err != nil || number < float64(least) || number > float64(most) || number != float64(int64(number)) {
		r.Refuse(field, "%s is not allowed. Write a whole number from %d to %d.", clip(*text), least, most)
		return nil
	}
	return new(int64(number))
}

// Bool reads true or false.
func (r *Reader) Bool(field string) *bool {
	text := r.String(field, "true")
	if text == nil {
		return nil
	}
	value, err := strconv.ParseBool(*text)
	if err != nil {
		r.Refuse(field, "%q is not allowed. Write true or false.", clip(*text))
		return nil
	}
	return &value
}

// Choice reads one of a few lower-case words, in any case.
func (r *Reader) Choice(field string, choices ...string) *string {
	text := r.String(field, choices[0])
	if text == nil {
		return nil
	}
	word := strings.ToLower(*text)
	if !slices.Contains(choices, word) {
		r.Refuse(field, "%q is not allowed. %s", clip(*text), Suggest(word, choices))
		return nil
	}
	return &word
}

// List reads a list of text, each item exactly as it is written.
func (r *Reader) List(field, example string) []string {
	items := decode[[]scalar](r, field, "a list of text", example)
	if items == nil || !r.fits(field, len(*items)) {
		return nil
	}
	var list []string
	for _, item := range *items {
		list = append(list, string(item))
	}
	return list
}

// Words reads a list of text, without outer spaces or repeats.
func (r *Reader) Words(field, example string) []string {
	var words []string
	for _, item := range r.List(field, example) {
		word := strings.TrimSpace(item)
		if word == "" {
			r.Refuse(field, "has an empty item. Remove it.")
		} else if !slices.Contains(words, word) {
			words = append(words, word)
		}
	}
	return words
}

// Map reads names with text values, exactly as they are written.
func (r *Reader) Map(field, example string) map[string]string {
	items := decode[map[string]scalar](r, field, "a map of text", example)
	if items == nil || len(*items) == 0 || !r.fits(field, len(*items)) {
		return nil
	}
	values := make(map[string]string, len(*items))
	for name, value := range *items {
		values[name] = string(value)
	}
	return values
}

func (r *Reader) fits(field string, count int) bool {
	if count > maxItems {
		r.Refuse(field, "has %d items. Write at most %d.", count, maxItems)
	}
	return count <= maxItems
}

// Seconds reads a duration, written as "90m" or as a number of seconds.
func (r *Reader) Seconds(field string) *float64 {
	text := r.String(field, "90m")
	if text == nil {
		return nil
	}
	duration, err := ParseDuration(*text)
	if err != nil {
		r.Refuse(field, "%v", err)
		return nil
	}
	return new(duration.Seconds())
}

// ParseDuration reads "90m" or a number of seconds, to the millisecond. Its
// error is a sentence to follow a field's name.
func ParseDuration(text string) (time.Duration, error) {
	const year = 365 * 24 * time.Hour
	spelled := strings.ToLower(strings.Join(strings.Fields(text), ""))
	if _, err := strconv.ParseFloat(spelled, 64); err == nil {
		spelled += "s"
	}
	duration, err := time.ParseDuration(spelled)
	if err != nil {
		return 0, fmt.Errorf(`%q is not a duration. Write a number of seconds, or, for example, "90m" or "48h".`, clip(text))
	}
	if duration < time.Second || duration > year {
		return 0, fmt.Errorf(`%q is out of range. Write a duration from "1s" to "8760h".`, clip(text))
	}
	return duration.Round(time.Millisecond), nil
}

// Time reads an RFC 3339 time, and gives it in UTC.
func (r *Reader) Time(field string) *time.Time {
	const example = "2027-03-01T09:00:00+01:00"
	text := r.String(field, example)
	if text == nil {
		return nil
	}
	moment, err := time.Parse(time.RFC3339, strings.Replace(strings.ToUpper(*text), " ", "T", 1))
	if err != nil || moment.UTC().Year() > 9999 || moment.UTC().Year() < 1 {
		r.Refuse(field, "%q is not a time with a zone. Write, for example, %q.", clip(*text), example)
		return nil
	}
	return new(moment.UTC())
}

var (
	validName  = regexp.MustCompile(`^[a-z0-9][a-z0-9._-]{0,62}$`)
	notInNames = regexp.MustCompile(`[^a-z0-9._-]+`)
)

// CheckName refuses, as field, a name that is not safe in a URL and a label.
func (r *Reader) CheckName(field, name string) {
	if validName.MatchString(name) || slices.Contains(r.input.Unknown, r.prefix+field) {
		return
	}
	better := strings.Trim(notInNames.ReplaceAllString(strings.ToLower(name), "-"), "._-")
	if !validName.MatchString(better) {
		better = "lab"
	}
	r.Refuse(field, "%q is not up to 63 lower-case letters, digits, dots, dashes and underscores. Write, for example, %q.", clip(name), better)
}
