package profile

import "math"

// Rates are prices for an hour, in any one currency.
type Rates struct {
	CPU, MemoryGiB, GPU float64
	Spot                float64 // the share of all that which a spot sandbox costs
}

// DefaultRates are near a public cloud's, in dollars.
var DefaultRates = Rates{CPU: 0.04, MemoryGiB: 0.005, GPU: 1, Spot: 0.35}

// CostPerHour goes by the caps, to four places.
func (p *Profile) CostPerHour(rates Rates) float64 {
	cost := float64(p.MilliCPU)/1000*rates.CPU + float64(p.MemoryBytes)/(1<<30)*rates.MemoryGiB + float64(p.GPU)*rates.GPU
	if p.Spot {
		cost *= rates.Spot
	}
	return math.Round(cost*1e4) / 1e4
}
