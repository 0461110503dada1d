"""Simulated worlds, sensors and bases."""
