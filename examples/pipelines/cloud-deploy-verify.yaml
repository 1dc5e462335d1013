# A verify job after each phase. Cloud Deploy runs the new version as the Deployment shop-canary, beside shop.
# In the stable phase shop itself is the new version, and is compared with the time before the release.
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
          verify:
            tasks:
            - type: container
              image: registry.example.com/haldane
              command: [/haldane]
              args:
              - verify
              - --template=http
              # The job runs outside the cluster, and must be able to reach this address.
              - --prometheus=https://prometheus.example.com
              - --namespace=prod
              - --canary=pod=~"shop-canary-[a-z0-9]+-[a-z0-9]+"
              - --control=pod=~"shop-[a-z0-9]+-[a-z0-9]+"
              # Also waits this long if Prometheus is down when the job starts.
              - --no-data-deadline=10m
