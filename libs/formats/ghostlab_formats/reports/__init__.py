"""What runs add up to: results, readiness, scorecards, comparisons and history."""
