"""What every service shares: settings, logs, traces, health and the work loop."""
