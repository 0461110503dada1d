"""MT and MSTv: objects and seen floor."""
