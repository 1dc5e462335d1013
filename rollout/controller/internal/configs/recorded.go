package configs

import (
	"context"
	"maps"

	"github.com/haldane-dev/haldane/rollout/controller/internal/cluster"
	"github.com/haldane-dev/haldane/rollout/podconfig"
)

// Recorded returns the keys and values of one version of a ConfigMap.
func Recorded(ctx context.Context, a *cluster.App, name, digest string) (map[string]string, error) {
	content, err := readRecord(ctx, a, podconfig.CopyName(a.Name, name, digest), name)
	if err != nil {
		return nil, err
	}
	data := map[string]string{}
	maps.Copy(data, content.Data)
	for key, value := range content.BinaryData {
		data[key] = string(value)
	}
	return data, nil
}
