apiVersion: 1
providers:
  - {name: Ghostlab, type: file, options: {path: /etc/grafana/dashboards}}
