"""The ventral stream: finding a pictured object."""
