"""The topics that show what the stages see and plan."""
