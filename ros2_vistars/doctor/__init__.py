"""Checks of a robot's sensors, live or from a bag. Each fault comes with its fix."""
