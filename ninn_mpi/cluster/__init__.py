"""Ranks, signals and the scheduler."""
