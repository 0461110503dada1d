"""A node for each stage, and the mission node's goals, services and actions."""
