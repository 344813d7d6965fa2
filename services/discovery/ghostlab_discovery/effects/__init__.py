"""What a call does to the server, as other reads and the sandbox's files show it."""
