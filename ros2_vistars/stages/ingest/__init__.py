"""Retina: from a camera's frame to an upright pinhole view with a pose."""
