package browser

import (
	"os"
	"path/filepath"

	"github.com/stretchr/testify/require"
)

// Picture saves the viewport as NAME.png in HALDANE_LAB_DIR, if that is set, for a person to look at.
func (b *Browser) Picture(name string) {
	b.t.Helper()
	dir := os.Getenv("HALDANE_LAB_DIR")
	if dir == "" {
		return
	}
	var picture struct{ Data []byte }
	b.must("/goog/cdp/execute", object{"cmd": "Page.captureScreenshot", "params": object{}}, &picture)
	require.NoError(b.t, os.WriteFile(filepath.Join(dir, name+".png"), picture.Data, 0o600))
}
