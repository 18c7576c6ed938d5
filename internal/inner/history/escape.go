package history

import (
	"bytes"
	"strconv"
)

const (
	esc = 0x1b

	// longestSequence bounds what is held back. A longer one, such as a picture, passes for text.
	longestSequence = 4 << 10
)

// sequenceLength measures the escape sequence that p starts with, or returns 0 if p ends first.
func sequenceLength(p []byte) int {
	if len(p) < 2 {
		return 0
	}
	lastInner := byte('/')
	switch p[1] {
	case ']', 'P':
		return stringLength(p)
	case '[':
		lastInner = '?'
	case esc:
		return 1
	default:
		if p[1] < ' ' || p[1] > '/' {
			return 2
		}
	}
	for i := 2; i < len(p); i++ {
		if p[i] < ' ' || i == longestSequence {
			return i
		} else if p[i] > lastInner {
			return i + 1
		}
	}
	return 0
}

// stringLength also ends one at a line's end, or a binary file could hide the prompt that follows it.
func stringLength(p []byte) int {
	for i := 2; i < len(p); i++ {
		switch {
		case p[i] == '\a':
			return i + 1
		case p[i] == esc && i+1 == len(p):
			return 0
		case p[i] == esc && p[i+1] == '\\':
			return i + 2
		case p[i] < ' ' || i == longestSequence:
			return i
		}
	}
	return 0
}

// isQuestion knows the sequences that a terminal answers, as if the answer were typed.
func isQuestion(sequence []byte) bool {
	if len(sequence) < 3 {
		return false
	}
	switch body := string(sequence[2:]); sequence[1] {
	case ']':
		return bytes.Contains(sequence, []byte(";?"))
	case 'P':
		return len(body) > 1 && (body[:2] == "$q" || body[:2] == "+q")
	case '[':
		switch body {
		case ">q", ">0q", "?u", "14t", "16t", "18t":
			return true
		}
		last := body[len(body)-1]
		return last == 'c' || last == 'n' || bytes.HasSuffix(sequence, []byte("$p"))
	}
	return false
}

// privateModes returns those that a sequence sets or resets.
func privateModes(sequence []byte) (modes []int, set bool) {
	numbers, ok := bytes.CutPrefix(sequence, []byte("\x1b[?"))
	last := sequence[len(sequence)-1]
	if !ok || (last != 'h' && last != 'l') {
		return nil, false
	}
	for text := range bytes.SplitSeq(numbers[:len(numbers)-1], []byte(";")) {
		if mode, err := strconv.Atoi(string(text)); err == nil {
			modes = append(modes, mode)
		}
	}
	return modes, last == 'h'
}

func appendMode(dst []byte, mode int, set bool) []byte {
	dst = strconv.AppendInt(append(dst, "\x1b[?"...), int64(mode), 10)
	if set {
		return append(dst, 'h')
	}
	return append(dst, 'l')
}
