"""The last word on what reaches the wheels. Loads neither numba nor OpenCV."""
