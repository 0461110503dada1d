"""From the user's order to a state and a goal bearing."""
