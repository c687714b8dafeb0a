# promtool test rules alerts.test.yaml.
rule_files: [alerts.yaml]

tests:
  - name: one replica goes down, then the other stops being ready
    interval: 1m
    input_series:
      - {series: 'up{job="wordspan", instance="a"}', values: 0x30}
      - {series: 'up{job="wordspan", instance="b"}', values: 1x30}
      - {series: 'wordspan_ready{instance="b"}', values: 1x9 0x20}
    alert_rule_test:
      - {alertname: WordspanDown, eval_time: 1m}
      - alertname: WordspanDown
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: warning, job: wordspan, instance: a}
            exp_annotations: {summary: a doesn't answer.}
      - {alertname: WordspanUnavailable, eval_time: 14m}
      - alertname: WordspanUnavailable
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: No replica is ready.}
      - {alertname: WordspanNotReady, eval_time: 24m}
      - alertname: WordspanNotReady
        eval_time: 25m
        exp_alerts:
          - exp_labels: {severity: warning, instance: b}
            exp_annotations: {summary: b is not ready; its /ready says why.}

  - name: unloaded models are no cause for alarm
    interval: 1m
    input_series:
      - {series: 'wordspan_ready{instance="a"}', values: 1x30}
      - {series: 'wordspan_workers_ready{instance="a"}', values: 0x30}
    alert_rule_test:
      - {alertname: WordspanUnavailable, eval_time: 30m}
      - {alertname: WordspanNotReady, eval_time: 30m}

  - name: a queue is judged by its own limit, and a burst doesn't count
    interval: 1m
    input_series:
      - {series: 'wordspan_queue_depth{instance="small"}', values: 7x10}
      - {series: 'wordspan_queue_limit{instance="small"}', values: 8x10}
      - {series: 'wordspan_queue_depth{instance="burst"}', values: 7x7 64x2}
      - {series: 'wordspan_queue_limit{instance="burst"}', values: 64x10}
    alert_rule_test:
      - alertname: WordspanQueueNearlyFull
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, instance: small}
            exp_annotations: {summary: small is close to refusing requests.}

  - name: a first failure and a later one count, but not a refusal or an old failure
    interval: 1m
    input_series:
      - {series: 'wordspan_requests_total{instance="first", status="500"}', values: _x15 1x5}
      - {series: 'wordspan_requests_total{instance="later", status="507"}', values: 1x14 2x5}
      - {series: 'wordspan_requests_total{instance="old", status="500"}', values: 1x20}
      - {series: 'wordspan_requests_total{instance="draining", status="503"}', values: 0+9x20}
    alert_rule_test:
      - alertname: WordspanRequestsFailing
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, instance: first, status: "500"}
            exp_annotations: {summary: first has answered 500; see its log.}
          - exp_labels: {severity: warning, instance: later, status: "507"}
            exp_annotations: {summary: later has answered 507; see its log.}

  - name: one restart is routine
    interval: 1m
    input_series:
      - {series: 'wordspan_worker_restarts_total{instance="once"}', values: 0x9 1x5}
      - {series: 'wordspan_worker_restarts_total{instance="often"}', values: 0+1x15}
    alert_rule_test:
      - alertname: WordspanWorkersRestarting
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, instance: often}
            exp_annotations: {summary: often keeps replacing workers; it may lack memory.}

  - name: a job may wait for an hour, but not for a night
    interval: 1m
    input_series:
      - {series: 'wordspan_oldest_job_age_seconds{instance="a"}', values: 3600 30000}
    alert_rule_test:
      - {alertname: WordspanJobsWaiting, eval_time: 0m}
      - alertname: WordspanJobsWaiting
        eval_time: 1m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: A job has waited for hours; the replicas are never idle, or lack its model.
