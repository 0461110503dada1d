"""Open-loop studies of what the stages see."""
