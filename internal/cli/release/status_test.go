package release

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/haldane-dev/haldane/internal/cli"
)

func TestAWaitExitsWithTheWorstEnding(t *testing.T) {
	promoted, superseded := &row{State: "Promoted"}, &row{State: "Superseded"}
	failed, inconclusive := &row{State: "RolledBack", Reason: "AnalysisFailed"}, &row{State: "RolledBack", Reason: "Inconclusive"}
	for want, rows := range [][]*row{
		0: {promoted},
		1: {inconclusive, failed, superseded},
		3: {promoted, superseded, inconclusive},
		4: {promoted, superseded},
	} {
		if rows != nil {
			assert.Equal(t, want, cli.ExitCode(worstEnding(rows)))
		}
	}
}
