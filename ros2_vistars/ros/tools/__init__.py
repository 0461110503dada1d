"""The doctor, the calibration drive, the player and the simulators' bridge."""
