apiVersion: v2
name: ghostlab
description: A lab that tells whether an MCP server, a skill or an agent is ready to ship.
type: application
version: 0.2.0
appVersion: 0.2.0
kubeVersion: ">=1.30.0-0"
