# Cloud Deploy repeats this check for as long as the analysis job lasts, and waits for the last check to end.
# Each check judges from its own start. Do not add --from: it could find pods of an earlier release or attempt with the same names.
apiVersion: deploy.cloud.google.com/v1
kind: DeliveryPipeline
metadata:
  name: shop
serialPipeline:
  stages:
  - targetId: prod
    strategy:
      canary:
        runtimeConfig:
          kubernetes:
            serviceNetworking: {service: shop, deployment: shop}
        canaryDeployment:
          percentages: [10, 50]
          analysis:
            duration: 1800s
            customChecks:
            - id: haldane
              frequency: 300s
              task:
                type: container
                image: registry.example.com/haldane
                command: [/haldane]
                args:
                - verify
                - --template=http
                - --prometheus=https://prometheus.example.com
                - --namespace=prod
                - --canary=pod=~"shop-canary-[a-z0-9]+-[a-z0-9]+"
                - --control=pod=~"shop-[a-z0-9]+-[a-z0-9]+"
                # Also waits this long if Prometheus is down when the check starts.
                - --no-data-deadline=10m
