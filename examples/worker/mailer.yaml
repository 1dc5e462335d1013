# A queue worker has no Service. Its pods, old and new, share the work by pod count.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: mailer
spec:
  replicas: 8
  selector:
    matchLabels: {app: mailer}
  template:
    metadata:
      labels: {app: mailer}
    spec:
      containers:
      - name: mailer
        image: mailer:v1
        resources:
          requests: {cpu: 250m, memory: 256Mi}
---
apiVersion: haldane.dev/v1alpha1
kind: Canary
metadata:
  name: mailer
spec:
  deployment: mailer
  percentages: [10, 25]
  analysis:
    templates: [jobs]
    # A quiet queue may never have enough jobs for a verdict. In that case, continue once 200 jobs have shown no harm.
    onInconclusive: advance
    minRequests: 200
---
apiVersion: haldane.dev/v1alpha1
kind: AnalysisTemplate
metadata:
  name: jobs
spec:
  maxDuration: 1h
  metrics:
  - name: failures
    ratio:
      bad: jobs_processed_total{result="failed"}
      total: jobs_processed_total
    tolerance: {relative: 50%, absolute: 1%}
