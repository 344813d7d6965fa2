"""The lab as separate processes on this machine, for `ghostlab up`."""

SERVICES = ("gateway", "discovery", "planner", "conversation", "sandbox-broker", "scorer", "judge", "reporting")
