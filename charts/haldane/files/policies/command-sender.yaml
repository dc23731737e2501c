# Makes the API server refuse a command that names anyone but its true sender. It needs Kubernetes 1.30.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: haldane-command-sender
spec:
  matchConstraints:
    # This field is applied as one value, so a default that is left out would show as a conflict or as drift.
    matchPolicy: Equivalent
    namespaceSelector: {}
    objectSelector: {}
    resourceRules:
      - {apiGroups: [flagger.app], apiVersions: ["*"], resources: [canaries], operations: [UPDATE], scope: Namespaced}
      - apiGroups: [haldane.dev]
        apiVersions: ["*"]
        resources: [canarygroups]
        operations: [UPDATE]
        scope: Namespaced
  variables:
    - name: command
      expression: object.metadata.?annotations[?'haldane.dev/command'].orValue('')
    - name: before
      expression: oldObject.metadata.?annotations[?'haldane.dev/command'].orValue('')
  validations:
    # CEL cannot parse JSON. The last key is enough, since it overrides any earlier one of its name.
    - expression: >-
        variables.command in ['', variables.before] ||
        variables.command.endsWith(',"by":' + strings.quote(request.userInfo.username) + '}')
      messageExpression: >-
        'the annotation haldane.dev/command must end with its true sender: "by":' + strings.quote(request.userInfo.username) +
        '. Send commands with kubectl haldane, and keep the annotation out of your manifests'
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: haldane-command-sender
spec:
  policyName: haldane-command-sender
  validationActions: [Deny]
