"""V1 and MT: a coarse grid of motion vectors, each with a precision."""
