"""Camera-only navigation for a TurtleBot3 Burger, by models of primate and insect vision."""
