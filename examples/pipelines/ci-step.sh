#!/bin/sh
# A step for any CI system, between deploying a canary and promoting it. Any verdict but a pass fails the step.
# It leaves a JUnit report in canary.xml, and a summary on the run's page under GitHub Actions.
set -eu

haldane verify --template http --prometheus "$PROMETHEUS_URL" --namespace prod --no-data-deadline 10m \
  --canary 'pod=~"shop-canary-[a-z0-9]+-[a-z0-9]+"' \
  --control 'pod=~"shop-[a-z0-9]+-[a-z0-9]+"' \
  --report junit="${JUNIT_FILE:-canary.xml}" --report markdown="${GITHUB_STEP_SUMMARY:-canary.md}"
