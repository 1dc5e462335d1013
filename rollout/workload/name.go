package workload

import (
	"crypto/sha256"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
)

// longestBase leaves room for -control and the ReplicaSet's hash in the 58 characters that
// Kubernetes keeps of a pod's name, by which the analysis tells the groups apart.
const longestBase = 38

// GroupName is the name of a group's copy of the user's Deployment or Service.
func GroupName(name, role string) string {
	if len(name) > longestBase {
		sum := sha256.Sum256([]byte(name))
		name = fmt.Sprintf("%s-%x", strings.TrimRight(name[:longestBase-9], ".-"), sum[:4])
	}
	return name + "-" + role
}

// ScrapeSuffix ends the name of the Service through which Prometheus finds the groups' pods while the user's is pinned.
const ScrapeSuffix = "-scrape"

// ScrapeName keeps the name of the user's Service whole where it fits, so that a query for that can be made to match both.
func ScrapeName(service string) string {
	if name := service + ScrapeSuffix; len(name) <= validation.DNS1035LabelMaxLength {
		return name
	}
	return GroupName(service, ScrapeSuffix[1:])
}
