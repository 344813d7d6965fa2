"""Turns a plan into work: cases by hosts by attempts, with one module for each way to execute a case."""
