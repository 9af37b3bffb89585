# Prometheus rules for the output of "sledger metrics".
groups:
  - name: sledger
    rules:
      - alert: SledgerNotLive
        expr: sledger_controller_up == 0 or absent(sledger_controller_up)
        for: 5m
        labels: {severity: critical}
        annotations: {summary: "slurmctld publishes no balances; run sledger check."}
      - alert: SledgerFault
        expr: sledger_faults > 0
        for: 5m
        labels: {severity: critical}
        annotations: {summary: "slurmctld reports a fault; sledger check names it."}
      - alert: SledgerChargesWait
        expr: min_over_time(sledger_unsaved_charges[10m]) > 0
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "Charges are not reaching the ledger."}
      - alert: SledgerClusterOutOfReach
        expr: sledger_shared_age_seconds > 60
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "A cluster of the shared budget has not been heard from; run sledger check."}
      - alert: SledgerAllocationRunsOut
        expr: sledger_runs_out_timestamp_seconds - time() < 7 * 86400
        for: 1h
        labels: {severity: info}
        annotations: {summary: "{{ $labels.account }} will run out within a week."}
      - alert: SledgerGrantWillLapse
        expr: sledger_will_lapse_su > 0.25 * sledger_allocation_su and sledger_grants_end_timestamp_seconds - time() < 14 * 86400
        for: 1h
        labels: {severity: info}
        annotations: {summary: "{{ $labels.account }} will leave over a quarter of its allocation unused."}
