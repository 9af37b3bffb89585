rule_files: [../../doc/examples/monitoring/alerts.yml]
tests:
  - interval: 1m
    input_series:
      - {series: sledger_controller_up, values: 1+0x100 0+0x20}
      - {series: sledger_faults, values: 0+0x100 1+0x20}
      - {series: sledger_unsaved_charges, values: 0 3 0+0x78 5+0x41}
      - {series: 'sledger_runs_out_timestamp_seconds{account="soon"}', values: 86400+0x121}
      - {series: 'sledger_runs_out_timestamp_seconds{account="late"}', values: 864000+0x121}
      - {series: 'sledger_will_lapse_su{account="idle"}', values: 300+0x121}
      - {series: 'sledger_allocation_su{account="idle"}', values: 1000+0x121}
      - {series: 'sledger_grants_end_timestamp_seconds{account="idle"}', values: 86400+0x121}
      - {series: 'sledger_will_lapse_su{account="new"}', values: 900+0x121}
      - {series: 'sledger_allocation_su{account="new"}', values: 1000+0x121}
      - {series: 'sledger_grants_end_timestamp_seconds{account="new"}', values: 8640000+0x121}
      - {series: sledger_shared_age_seconds, values: 3+0x100 63+60x20}
    alert_rule_test:
      - {eval_time: 70m, alertname: SledgerClusterOutOfReach, exp_alerts: []}
      - eval_time: 2h
        alertname: SledgerClusterOutOfReach
        exp_alerts: [{exp_labels: {severity: warning}, exp_annotations: {summary: "A cluster of the shared budget has not been heard from; run sledger check."}}]
      - {eval_time: 70m, alertname: SledgerNotLive, exp_alerts: []}
      - {eval_time: 70m, alertname: SledgerFault, exp_alerts: []}
      - {eval_time: 70m, alertname: SledgerChargesWait, exp_alerts: []}
      - eval_time: 2h
        alertname: SledgerNotLive
        exp_alerts: [{exp_labels: {severity: critical}, exp_annotations: {summary: "slurmctld publishes no balances; run sledger check."}}]
      - eval_time: 2h
        alertname: SledgerFault
        exp_alerts: [{exp_labels: {severity: critical}, exp_annotations: {summary: "slurmctld reports a fault; sledger check names it."}}]
      - eval_time: 2h
        alertname: SledgerChargesWait
        exp_alerts: [{exp_labels: {severity: warning}, exp_annotations: {summary: "Charges are not reaching the ledger."}}]
      - eval_time: 2h
        alertname: SledgerAllocationRunsOut
        exp_alerts: [{exp_labels: {severity: info, account: soon}, exp_annotations: {summary: "soon will run out within a week."}}]
      - eval_time: 2h
        alertname: SledgerGrantWillLapse
        exp_alerts: [{exp_labels: {severity: info, account: idle}, exp_annotations: {summary: "idle will leave over a quarter of its allocation unused."}}]
