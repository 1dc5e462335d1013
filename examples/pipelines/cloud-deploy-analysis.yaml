# A check that is repeated for as long as the analysis job lasts, which waits for the last one to end.
# Each judges from its own start. With --from, it could find the pods of an earlier release or attempt under the same names.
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
                # Also waits this long for a Prometheus that is down as the check starts.
                - --no-data-deadline=10m
