# A health check for CanaryGroups, for which Argo CD ships none. See docs/argocd.md.
#   kubectl -n argocd patch configmap argocd-cm --patch-file artifacts/argocd/canarygroup-health.yaml
data:
  resource.customizations.health.haldane.dev_CanaryGroup: |
    local status = obj.status or {}
    local release = status.release or {}
    local holds = {}
    for _, condition in ipairs(status.conditions or {}) do
      holds[condition.type] = condition.status == "True"
    end

    local health = "Progressing"
    if status.observedGeneration ~= obj.metadata.generation then
      return {status = health, message = "Waiting for Haldane to see the CanaryGroup"}
    elseif holds.Stalled then
      health = "Degraded"
    elseif holds.Ready then
      health = "Healthy"
    elseif release.hold and release.hold ~= "Version" then -- which waits for the sync itself
      health = "Suspended"
    end
    return {status = health, message = status.message}
