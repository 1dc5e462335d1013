#!/bin/sh
# A step for any CI system, between deploying a canary and promoting it. Any verdict except a pass fails the step.
# It writes a JUnit report to canary.xml. In GitHub Actions, it also adds a summary to the run's page.
set -eu

haldane verify --template http --prometheus "$PROMETHEUS_URL" --namespace prod --no-data-deadline 10m \
  --canary 'pod=~"shop-canary-[a-z0-9]+-[a-z0-9]+"' \
  --control 'pod=~"shop-[a-z0-9]+-[a-z0-9]+"' \
  --report junit="${JUNIT_FILE:-canary.xml}" --report markdown="${GITHUB_STEP_SUMMARY:-canary.md}"
