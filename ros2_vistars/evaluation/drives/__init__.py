"""Drives to a goal: who drives, how many at once, and their scores."""
