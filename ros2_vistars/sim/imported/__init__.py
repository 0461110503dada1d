"""Other people's SDF worlds, read offline, as scenes for Gazebo in which contact is scored."""
