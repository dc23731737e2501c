# Refuses to delete the CRDs of flagger.app and haldane.dev. Deleting them deletes every Canary, CanaryGroup and
# CanaryPolicy, and any primary that is still Flagger's or has no hand-back. Apply this by hand, so that no release or
# sync can prune it too. It needs Kubernetes 1.30. See docs/migrating.md.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: haldane-keep-crds
spec:
  matchConstraints:
    resourceRules:
      - apiGroups: [apiextensions.k8s.io]
        apiVersions: ["*"]
        resources: [customresourcedefinitions]
        operations: [DELETE]
  validations:
    # The request has no name when a whole collection is deleted, so the object is read.
    - expression: oldObject.spec.group != 'flagger.app'
      reason: Forbidden
      message: >-
        deleting the CRDs of flagger.app deletes every Canary, and may delete the primary that serves its app:
        if you mean to, first run `kubectl delete validatingadmissionpolicybinding haldane-keep-crds`
    - expression: oldObject.spec.group != 'haldane.dev'
      reason: Forbidden
      message: >-
        deleting the CRDs of haldane.dev deletes every CanaryGroup, whose members are then released in no order,
        and every CanaryPolicy, without which a Canary that names one can start no run:
        if you mean to, first run `kubectl delete validatingadmissionpolicybinding haldane-keep-crds`
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: haldane-keep-crds
spec:
  policyName: haldane-keep-crds
  validationActions: [Deny]
