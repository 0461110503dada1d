"""What lies round the robot, in view or not."""
