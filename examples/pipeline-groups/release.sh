#!/bin/sh
# Usage: NAMESPACE=prod PROMETHEUS_URL=http://prometheus:9090 release.sh IMAGE
set -eu

# However this script ends, the traffic returns to main before the canary and the control are removed.
trap 'haldane split shop -n "$NAMESPACE" --delete' EXIT
trap 'exit 2' INT TERM

for percent in 5 25; do
  haldane split shop -n "$NAMESPACE" --image "$1" --percent "$percent"
  haldane verify -n "$NAMESPACE" --template http --prometheus "$PROMETHEUS_URL" --no-data-deadline 10m \
    --canary 'pod=~"shop-canary-.+"' --control 'pod=~"shop-control-.+"'
done

kubectl set image -n "$NAMESPACE" deployment/shop "shop=$1"
haldane wait shop -n "$NAMESPACE"
