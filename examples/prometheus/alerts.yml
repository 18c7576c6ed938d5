# Add this file to Prometheus's rule_files. The rules expect the hub's scrape job to be named sandhub.
groups:
  - name: sandhub
    rules:
      - alert: SandhubHubDown
        expr: up{job="sandhub"} == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: The hub does not answer, or does not take Prometheus's token.
      - alert: SandhubClusterDown
        expr: sandhub_cluster_up == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: The hub cannot reach its cluster, so nothing new starts.
      - alert: SandhubNodeBroken
        expr: sandhub_node_state{state=~"down|no-agent|no-docker"} == 1
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "Node {{ $labels.node }} is {{ $labels.state }}. `sandhub nodes` says why."
      - alert: SandhubNodeDiskLow
        expr: sandhub_node_disk_bytes{kind="free"} / ignoring (kind) sandhub_node_disk_bytes{kind="total"} < 0.1
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "Docker's disk on {{ $labels.node }} is over nine tenths full."
      - alert: SandhubNodeLacksImage
        expr: sandhub_node_lacks_image == 1
        for: 1h
        labels: { severity: warning }
        annotations:
          summary: "Node {{ $labels.node }} has yet to get {{ $labels.image }}."
      - alert: SandhubOutOfRoom
        expr: sandhub_unmet_sandboxes > 0
        for: 2m
        labels: { severity: warning }
        annotations:
          summary: "{{ $value }} sandboxes of {{ $labels.profile }} wait for room. Add a node."
      - alert: SandhubStartsFail
        expr: sum(increase(sandhub_ends_total{cause=~"never-ready|no-image|no-node|too-big|start-failed"}[10m])) > 3
        labels: { severity: warning }
        annotations:
          summary: Sandboxes fail to start. The admin panel has the causes.
      - alert: SandhubFilesUnsaved
        expr: increase(sandhub_workspaces_unsaved_total[30m]) > 0
        labels: { severity: warning }
        annotations:
          summary: A notebook's workspace was not saved whole. The hub's log names it.
      - alert: SandhubFlooded
        expr: rate(sandhub_evicted_connections_total[5m]) > 1
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: The hub closes idle or unidentified connections to make room.
      - alert: SandhubOverSpendLimit
        expr: sandhub_spend_over_limit == 1
        labels: { severity: warning }
        annotations:
          summary: The last 30 days have cost more than spend_limit.
