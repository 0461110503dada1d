"""Finding the lens, the mount and the delay from a short drive, with no checkerboard."""
