global:
  scrape_interval: 15s
rule_files: [alerts.yaml]
scrape_configs:
  - job_name: ghostlab
    dns_sd_configs:
      - type: A
        port: 9100
        names: [gateway, discovery, planner, conversation, sandbox-broker, scorer, judge, reporting]
