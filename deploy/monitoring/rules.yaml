# Its spec is a rule file for any Prometheus. Each rule drops the Pod's labels, so a new leader restarts no alert.
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: capstan-controller
spec:
  groups:
    - name: capstan
      rules:
        - alert: ManifestSetStalled
          expr: max by (set_namespace, set) (capstan_manifestset_stalled) == 1
          for: 2m
          labels:
            severity: critical
          annotations:
            summary: "{{ $labels.set_namespace }}/{{ $labels.set }} has failed in a way that needs a person."
        - alert: ManifestSetNotReady
          expr: >-
            max by (set_namespace, set) (capstan_manifestset_ready) == 0
            unless max by (set_namespace, set) (
              capstan_manifestset_suspended + capstan_manifestset_awaiting_approval + capstan_manifestset_stalled
            ) > 0
          for: 15m
          labels:
            severity: warning
          annotations:
            summary: "{{ $labels.set_namespace }}/{{ $labels.set }} has not been ready for 15 minutes."
        - alert: ManifestSetOverdue
          expr: >-
            time() - max by (set_namespace, set) (capstan_manifestset_last_success_timestamp_seconds)
              > 2 * max by (set_namespace, set) (capstan_manifestset_interval_seconds)
            and max by (set_namespace, set) (capstan_manifestset_ready - capstan_manifestset_suspended) == 1
          for: 15m
          labels:
            severity: warning
          annotations:
            summary: "{{ $labels.set_namespace }}/{{ $labels.set }} looks ready, but its rounds have stopped."
        - alert: ManifestSetAwaitingApproval
          expr: max by (set_namespace, set) (capstan_manifestset_awaiting_approval) == 1
          for: 1h
          labels:
            severity: info
          annotations:
            summary: "A plan of {{ $labels.set_namespace }}/{{ $labels.set }} has awaited approval for an hour."
        - alert: ManifestSetSuspended
          expr: max by (set_namespace, set) (capstan_manifestset_suspended) == 1
          for: 1d
          labels:
            severity: info
          annotations:
            summary: "{{ $labels.set_namespace }}/{{ $labels.set }} has been suspended for a day."
        - alert: CapstanControllerLeaderless
          expr: absent(capstan_controller_leader == 1)
          for: 5m
          labels:
            severity: critical
          annotations:
            summary: No controller leads, so no ManifestSet is applied.
        - alert: CapstanNotificationsFailing
          expr: sum by (type) (increase(capstan_controller_notifications_total{outcome="failed"}[30m])) > 0
          labels:
            severity: warning
          annotations:
            summary: "Notifications of the type {{ $labels.type }} were given up. See the Events NotificationFailed."
