apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: capstan-approval
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [capstan.dev]
        apiVersions: ["*"]
        resources: [manifestsets]
        operations: [CREATE, UPDATE]
  variables:
    - name: rights
      expression: >-
        authorizer.group('capstan.dev').resource('manifestsets').namespace(request.namespace).name(request.name)
    - name: mayApprove
      expression: variables.rights.check('approve').allowed()
    - name: approval
      expression: object.metadata.?annotations[?'capstan.dev/approve'].orValue('')
    # A plan's id depends on the uid, so an annotation that a new object brings approves nothing.
    - name: approves
      expression: >-
        oldObject != null && variables.approval != '' &&
        variables.approval != oldObject.metadata.?annotations[?'capstan.dev/approve'].orValue('')
    - name: isManual
      expression: object.?spec.?approval.orValue('') == 'Manual'
    - name: mustBeManual
      expression: >-
        oldObject != null
        ? oldObject.?spec.?approval.orValue('') == 'Manual'
        : namespaceObject.metadata.?labels[?'capstan.dev/approval'].orValue('') == 'required'
  validations:
    - expression: "!variables.approves || variables.mayApprove"
      reason: Forbidden
      message: to approve a plan takes the verb approve on this ManifestSet
    - expression: >-
        !variables.approves || variables.approval == variables.approval.split(' ')[0] + ' by ' + request.userInfo.username
      reason: Forbidden
      messageExpression: >-
        'an approval must name who gives it: use capstan approve, or write "ID by ' + request.userInfo.username + '"'
    - expression: variables.isManual || !variables.mustBeManual || variables.mayApprove
      reason: Forbidden
      message: "to do without approval: Manual takes the verb approve on this ManifestSet"
    - expression: >-
        oldObject == null || object.?spec == oldObject.?spec || !variables.mayApprove ||
        variables.rights.check('update').allowed()
      reason: Forbidden
      message: an approver needs the verb update to change the spec
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: capstan-approval
spec:
  policyName: capstan-approval
  validationActions: [Deny]
