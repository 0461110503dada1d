"""Contour detectors, which segmentation and the mushroom body share."""
