package record

import (
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haldane-dev/haldane/config/v1alpha1"
	"github.com/haldane-dev/haldane/rollout"
)

func loadShares(stored []v1alpha1.Share) (shares []rollout.Share) {
	for _, s := range stored {
		shares = append(shares, rollout.Share{From: s.From.Time, Weights: rollout.Counts{Main: int(s.Main), Canary: int(s.Canary), Control: int(s.Control)}})
	}
	return shares
}

func storeShares(shares []rollout.Share) (stored []v1alpha1.Share) {
	for _, s := range shares {
		w := s.Weights
		stored = append(stored, v1alpha1.Share{From: metav1.NewTime(s.From), Main: int32(w.Main), Canary: int32(w.Canary), Control: int32(w.Control)})
	}
	return stored
}

func loadZones(pods map[string][]string) map[string]string {
	if len(pods) == 0 {
		return nil
	}
	zones := map[string]string{}
	for zone, names := range pods {
		for _, name := range names {
			zones[name] = zone
		}
	}
	return zones
}

func storeZones(zones map[string]string) map[string][]string {
	if len(zones) == 0 {
		return nil
	}
	pods := map[string][]string{}
	for _, name := range slices.Sorted(maps.Keys(zones)) {
		pods[zones[name]] = append(pods[zones[name]], name)
	}
	return pods
}
