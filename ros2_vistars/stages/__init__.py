"""The chain's stages. None reads a clock, a file or another stage."""
