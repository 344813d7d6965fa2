"""Protocol cases: one module for each kind of `execution.type`, and the batch that runs them on a shared server."""
