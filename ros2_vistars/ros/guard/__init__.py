"""The guard's own process, what keeps it alive, and how the other nodes talk to it."""
