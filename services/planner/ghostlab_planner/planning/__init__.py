"""Turns a contract into a plan, with one module for each group of cases."""

from ghostlab_planner.planning.assembly import plan_for

__all__ = ["plan_for"]
