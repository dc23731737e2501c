# The CRDs alone. This file is outside crds/ so that `kubectl apply -f crds` works too.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - crds/flagger.app_alertproviders.yaml
  - crds/flagger.app_canaries.yaml
  - crds/flagger.app_metrictemplates.yaml
  - crds/haldane.dev_canarygroups.yaml
  - crds/haldane.dev_canarypolicies.yaml
