# Traefik, with a setting on the primary's Service, and a copy of config that another Canary owns too.
{apiVersion: flagger.app/v1beta1, kind: Canary, metadata: {name: shop}, spec: {provider: traefik}}
---
apiVersion: traefik.io/v1alpha1
kind: TraefikService
metadata: {name: shop, ownerReferences: [OWNER]}
spec: {weighted: {services: [{name: shop-primary, namespace: prod, port: 80, weight: 100}]}}
---
{apiVersion: v1, kind: Service, metadata: {name: shop-primary, annotations: {traefik.ingress.kubernetes.io/service.serversscheme: h2c}}}
---
{apiVersion: flagger.app/v1beta1, kind: Canary, metadata: {name: cart}}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: settings-primary
  ownerReferences: [OWNER, {apiVersion: flagger.app/v1beta1, kind: Canary, name: cart, uid: canary.flagger.app-cart-1}]
