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
	var options releasebench.Options
	flag.IntVar(&options.Runs, "runs", 60, "releases of each kind at each rate")
	flag.Uint64Var(&options.Seed, "seed", 1, "of the traffic")
	flag.StringVar(&options.Only, "only", "", "play only the kinds whose names have this text, such as healthy")
	flag.BoolVar(&options.Observed, "observed", false, "play rolling updates that are only observed, in place of canaries")
	flag.Parse()
	options.Runs = max(2, options.Runs)
	if err := releasebench.Run(context.Background(), os.Stdout, options); err != nil {
		fmt.Fprintln(os.Stderr, "releasebench:", err)
		os.Exit(1)
	}
}
