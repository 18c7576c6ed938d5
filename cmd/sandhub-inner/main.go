// Command sandhub-inner is the inner agent, which every sandbox has: its shells, ports and files.
package main

import "github.com/sandhub/sandhub/internal/inner/agent"

func main() { agent.Main() }
