"""A job's folder, and its stages: discover, plan, test and review."""
