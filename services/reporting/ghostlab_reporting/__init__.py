"""Results, readiness, scorecards, comparisons, persona analysis, dashboards and history."""
