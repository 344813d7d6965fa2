"""Conversations outside a job's plan: writing their datasets, holding them, judging them and summing them up."""
