# For orca-local.yml and gate-local.yml: Spinnaker then calls Haldane instead of Kayenta.
kayenta:
  enabled: true
  baseUrl: http://haldane-serve.haldane-system:8090/kayenta/
services:
  kayenta:
    enabled: true
    baseUrl: http://haldane-serve.haldane-system:8090/kayenta/
