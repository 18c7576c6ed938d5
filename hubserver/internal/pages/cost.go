package pages

import "fmt"

// money keeps enough places for a few minutes of a small sandbox to show.
func money(amount float64) string {
	if amount > 0 && amount < 1 {
		return fmt.Sprintf("%.4f", amount)
	}
	return fmt.Sprintf("%.2f", amount)
}
