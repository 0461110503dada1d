"""Studies of teach and repeat, and of the mushroom body."""
