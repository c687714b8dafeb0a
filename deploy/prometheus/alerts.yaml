# These expect the scrape job to be named `wordspan`.
groups:
  - name: wordspan
    rules:
      - alert: WordspanUnavailable
        # Not wordspan_workers_ready, which is also 0 while idle models are unloaded.
        expr: absent(wordspan_ready == 1)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No replica is ready.

      - alert: WordspanDown
        expr: up{job="wordspan"} == 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} doesn't answer."

      - alert: WordspanNotReady
        expr: wordspan_ready == 0
        for: 15m  # A first start downloads and builds the model.
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} is not ready; its /ready says why."

      - alert: WordspanQueueNearlyFull
        expr: avg_over_time(wordspan_queue_depth[5m]) / wordspan_queue_limit > 0.8
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} is close to refusing requests."

      - alert: WordspanRequestsFailing
        # A series begins at its first failure, which increase() alone would miss.
        expr: |
          sum without (route) (
            increase(wordspan_requests_total{status=~"500|507"}[10m]) > 0
            or wordspan_requests_total{status=~"500|507"}
              unless wordspan_requests_total offset 10m
          )
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has answered {{ $labels.status }}; see its log."

      - alert: WordspanWorkersRestarting
        expr: increase(wordspan_worker_restarts_total[15m]) > 3
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} keeps replacing workers; it may lack memory."

      - alert: WordspanJobsWaiting
        expr: max(wordspan_oldest_job_age_seconds) > 6 * 3600
        labels: {severity: warning}
        annotations:
          summary: A job has waited for hours; the replicas are never idle, or lack its model.
