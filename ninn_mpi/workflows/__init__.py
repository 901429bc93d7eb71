"""Whole tasks, shared by the commands and by Python callers."""
