# Health checks for Argo CD. This file is a patch, so do not use kubectl apply. Run:
#   kubectl -n argocd patch configmap argocd-cm --type merge --patch-file argocd-cm.yaml
# With Argo CD's Helm chart, put the keys under configs.cm.
data:
  # This replaces Argo CD's own check of every Deployment, so its second half repeats Argo CD's rules.
  resource.customizations.health.apps_Deployment: |
    local labels, marks = obj.metadata.labels or {}, obj.metadata.annotations or {}
    if labels["haldane.dev/managed"] == "true" then
      local state, why = marks["haldane.dev/state"], marks["haldane.dev/message"]
      if state == "RolledBack" or state == "Stalled" or state == "Orphaned" then
        return {status = "Degraded", message = state .. ": " .. (why or "see `haldane status`")}
      end
      if state == "Progressing" and marks["haldane.dev/paused-by"] == nil then
        return {status = "Progressing", message = why or "Haldane is rolling the revision out"}
      end
    end

    local seen = obj.status or {}
    local updated = seen.updatedReplicas or 0
    local function waiting(count, what)
      return {status = "Progressing", message = "Waiting for " .. count .. " " .. what}
    end
    if obj.spec.paused then
      return {status = "Suspended", message = "The Deployment is paused"}
    end
    if (seen.observedGeneration or 0) < (obj.metadata.generation or 0) then
      return {status = "Progressing", message = "Kubernetes has not seen the change yet"}
    end
    for _, condition in ipairs(seen.conditions or {}) do
      if condition.type == "Progressing" and condition.reason == "ProgressDeadlineExceeded" then
        return {status = "Degraded", message = "The Deployment has passed its progress deadline"}
      end
    end
    if updated < (obj.spec.replicas or 0) then
      return waiting(obj.spec.replicas - updated, "more pods to be updated")
    end
    if (seen.replicas or 0) > updated then
      return waiting(seen.replicas - updated, "old pods to end")
    end
    if (seen.availableReplicas or 0) < updated then
      return waiting(updated - (seen.availableReplicas or 0), "more pods to be available")
    end
    return {status = "Healthy"}

  # A bypassed Canary is not shown as Suspended, because a sync would wait for that to end.
  resource.customizations.health.haldane.dev_Canary: |
    local seen = obj.status or {}
    if seen.state == nil or seen.observedGeneration ~= obj.metadata.generation then
      return {status = "Progressing", message = "Haldane has not seen the change yet"}
    end
    local health = {
      Stable = "Healthy", Bypassed = "Healthy", Progressing = "Progressing",
      RolledBack = "Degraded", Stalled = "Degraded", Blocked = "Degraded",
    }
    return {status = health[seen.state] or "Unknown", message = seen.message}

  resource.customizations.health.haldane.dev_Rollout: |
    local seen = obj.status or {}
    local why = (seen.wait or seen.result or {}).message
    local health = {
      Promoted = "Healthy", Superseded = "Healthy",
      Demoting = "Degraded", RolledBack = "Degraded", PromotionStalled = "Degraded", DemotionStalled = "Degraded",
    }
    if seen.stage == "Demoting" and seen.result then
      why = seen.result.message
    end
    return {status = health[seen.stage or ""] or "Progressing", message = why}

  resource.customizations.health.haldane.dev_Release: |
    local seen = obj.status or {}
    local health = {Promoted = "Healthy", Superseded = "Healthy", RolledBack = "Degraded"}
    return {status = health[seen.state or ""] or "Progressing", message = seen.message}

  resource.customizations.health.haldane.dev_AnalysisTemplate: |
    local seen = obj.status or {}
    for _, condition in ipairs(seen.conditions or {}) do
      if condition.type == "Ready" and seen.observedGeneration == obj.metadata.generation then
        return {status = condition.status == "True" and "Healthy" or "Degraded", message = condition.message}
      end
    end
    return {status = "Progressing", message = "Haldane has not checked the template yet"}

  resource.customizations.health.haldane.dev_Command: |
    local seen = obj.status or {}
    local health = {Applied = "Healthy", Refused = "Degraded"}
    return {status = health[seen.outcome or ""] or "Progressing", message = seen.message}
