# Makes the API server refuse a hook with job.spec or job.fromRevision from anyone who may not create Jobs: in the
# Canary's namespace, or in all of them for a CanaryPolicy. Others can still edit the rest, and remove such a hook.
# It needs Kubernetes 1.30.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: haldane-job-author
spec:
  failurePolicy: Fail
  matchConstraints:
    # This field is applied as one value, so a default that is left out would show as a conflict or as drift.
    matchPolicy: Equivalent
    namespaceSelector: {}
    objectSelector: {}
    resourceRules:
      - {apiGroups: [flagger.app], apiVersions: ["*"], resources: [canaries], operations: [CREATE, UPDATE], scope: Namespaced}
      - {apiGroups: [haldane.dev], apiVersions: ["*"], resources: [canarypolicies], operations: [CREATE, UPDATE], scope: Cluster}
  variables:
    # The two kinds have different fields, of which the type check would warn.
    - name: spec
      expression: dyn(object).?spec.orValue({})
    - name: oldSpec
      expression: "oldObject == null ? {} : dyn(oldObject).?spec.orValue({})"
    # This is empty for a CanaryPolicy, which asks the authorizer about all namespaces.
    - name: scope
      expression: "has(request.namespace) ? request.namespace : ''"
    # Under another target, the same fromRevision would run with other Secrets.
    - name: sameTarget
      expression: variables.spec.?targetRef.orValue({}) == variables.oldSpec.?targetRef.orValue({})
    - name: oldHooks
      expression: variables.oldSpec.?analysis.?webhooks.orValue([])
    - name: oldStepHooks
      expression: variables.oldSpec.?analysis.?steps.orValue([]).map(s, has(s.webhooks), s.webhooks)
    # Each expression has a cost limit of its own, so the two kinds of list are compared apart.
    - name: changesHook
      expression: >-
        variables.spec.?analysis.?webhooks.orValue([]).exists(h, has(h.job) && (has(h.job.spec) || has(h.job.fromRevision)) &&
        !((!has(h.job.fromRevision) || variables.sameTarget) && h in variables.oldHooks))
    - name: changesStepHook
      expression: >-
        variables.spec.?analysis.?steps.orValue([]).exists(s, s.?webhooks.orValue([]).exists(h,
        has(h.job) && (has(h.job.spec) || has(h.job.fromRevision)) &&
        !((!has(h.job.fromRevision) || variables.sameTarget) && variables.oldStepHooks.exists(old, h in old))))
  validations:
    - expression: >-
        !variables.changesHook && !variables.changesStepHook ||
        authorizer.group('batch').resource('jobs').namespace(variables.scope).check('create').allowed()
      messageExpression: >-
        request.userInfo.username + ' may not create Jobs in ' + (variables.scope == '' ? 'all namespaces' : 'namespace ' + variables.scope) +
        ', and so may not add or change a hook that has job.spec or job.fromRevision, or the target of the latter: use job.cronJobRef'
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: haldane-job-author
spec:
  policyName: haldane-job-author
  validationActions: [Deny]
