// Command releasebench times whole releases on simulated traffic. It exits 1 on a miss.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"

	"github.com/haldane-dev/haldane/lab/internal/releasebench"
)

func main() {
	runs, seed := flag.Int("runs", 100, "releases of each kind at each rate"), flag.Uint64("seed", 1, "of the traffic")
	flag.Parse()
	if err := releasebench.Run(context.Background(), os.Stdout, max(2, *runs), *seed); err != nil {
		fmt.Fprintln(os.Stderr, "releasebench:", err)
		os.Exit(1)
	}
}
