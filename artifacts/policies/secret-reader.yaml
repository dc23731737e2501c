# Makes the API server refuse to have a Secret sent anywhere on the word of someone who may not read it.
# Others can still edit what leaves its use as it is, and remove the reference. It needs Kubernetes 1.30.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: haldane-secret-reader
spec:
  failurePolicy: Fail
  matchConstraints:
    # This field is applied as one value, so a default that is left out would show as a conflict or as drift.
    matchPolicy: Equivalent
    namespaceSelector: {}
    objectSelector: {}
    resourceRules:
      - apiGroups: [flagger.app]
        apiVersions: ["*"]
        resources: [canaries, metrictemplates, alertproviders]
        operations: [CREATE, UPDATE]
        scope: Namespaced
      - {apiGroups: [haldane.dev], apiVersions: ["*"], resources: [canarypolicies], operations: [CREATE, UPDATE], scope: Cluster}
  variables:
    # The kinds have different fields, of which the type check would warn.
    - name: spec
      expression: dyn(object).?spec.orValue({})
    - name: oldSpec
      expression: "oldObject == null ? {} : dyn(oldObject).?spec.orValue({})"
    # This is empty for a CanaryPolicy, whose Secret is that of each Canary's namespace. The authorizer is then asked about all.
    - name: scope
      expression: "has(request.namespace) ? request.namespace : ''"
    - name: label
      expression: object.metadata.?labels[?'haldane.dev/shared'].orValue('(unset)')
    - name: oldLabel
      expression: "oldObject == null ? '(unset)' : oldObject.metadata.?labels[?'haldane.dev/shared'].orValue('(unset)')"
    # Any field of a provider can redirect its credentials, and the label lends them to other namespaces.
    # In the controller's namespace, so does its removal.
    - name: changed
      expression: >-
        oldObject == null || variables.spec != variables.oldSpec ||
        variables.label != variables.oldLabel && variables.oldLabel != 'true' && variables.label in ['true', '(unset)']
    - name: oldStepHooks
      expression: variables.oldSpec.?analysis.?steps.orValue([]).map(s, has(s.webhooks), s.webhooks)
    - name: ownNames
      expression: >-
        [?variables.spec.?secretRef.?name, ?variables.spec.?provider.?secretRef.?name] +
        variables.spec.?analysis.?webhooks.orValue([])
        .filter(h, has(h.headersSecretRef) && !(h in variables.oldSpec.?analysis.?webhooks.orValue([])))
        .map(h, h.headersSecretRef.name)
    - name: stepNames
      expression: >-
        variables.spec.?analysis.?steps.orValue([]).map(s, s.?webhooks.orValue([])
        .filter(h, has(h.headersSecretRef) && !variables.oldStepHooks.exists(old, h in old))
        .map(h, h.headersSecretRef.name))
    # These two are lists of lists, none of them empty, since Kubernetes 1.30 has no function to flatten them.
    - name: names
      expression: "!variables.changed ? [] : ([variables.ownNames] + variables.stepNames).filter(names, size(names) > 0)"
    - name: others
      expression: variables.names.map(names, names.filter(name, name != variables.names[0][0])).filter(names, size(names) > 0)
    # The API server's cost limit leaves an expression two questions to the authorizer.
    - name: firstTwo
      expression: "[?variables.names[?0][?0], ?variables.others[?0][?0]]"
    - name: readsAll
      expression: size(variables.names) == 0 || authorizer.group('').resource('secrets').namespace(variables.scope).check('get').allowed()
  validations:
    - expression: >-
        variables.readsAll || variables.firstTwo.all(name,
        authorizer.group('').resource('secrets').namespace(variables.scope).name(string(name)).check('get').allowed())
      messageExpression: >-
        request.userInfo.username + ' may not get Secret ' + variables.firstTwo.map(name, string(name)).join(' or ') +
        (variables.scope == '' ? ' in all namespaces' : ' in namespace ' + variables.scope) +
        ', and so may not add, change or share what sends it: ask someone who may, or remove the reference'
      reason: Forbidden
    - expression: variables.readsAll || variables.others.all(names, names.all(name, name == variables.others[0][0]))
      message: only the right to two Secrets can be checked by name in one write, so add or change these hooks two at a time
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: haldane-secret-reader
spec:
  policyName: haldane-secret-reader
  validationActions: [Deny]
