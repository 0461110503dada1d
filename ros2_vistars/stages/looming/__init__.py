"""Time to contact and the brake, from flow alone."""
