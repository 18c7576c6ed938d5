package history

// A ring keeps the last bytes that were written to it. It grows up to its size.
type ring struct {
	size int
	data []byte
	end  int64 // how many were ever written
}

func (r *ring) start() int64 { return r.end - int64(len(r.data)) }

func (r *ring) write(p []byte) {
	for len(p) > 0 {
		var n int
		if len(r.data) < r.size {
			n = min(len(p), r.size-len(r.data))
			if len(r.data)+n > cap(r.data) { // append would overshoot
				r.data = append(make([]byte, 0, min(4*(len(r.data)+n), r.size)), r.data...)
			}
			r.data = append(r.data, p[:n]...)
		} else {
			n = copy(r.data[r.end%int64(r.size):], p)
		}
		p, r.end = p[n:], r.end+int64(n)
	}
}

// appendRange needs start() <= from <= to <= end.
func (r *ring) appendRange(dst []byte, from, to int64) []byte {
	for from < to {
		part := r.data[from%int64(r.size):]
		part = part[:min(int64(len(part)), to-from)]
		dst, from = append(dst, part...), from+int64(len(part))
	}
	return dst
}

func (r *ring) clear() { r.data, r.end = nil, 0 }
