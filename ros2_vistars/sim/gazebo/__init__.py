"""The same scenes and the same robot in Gazebo, a simulator that we did not write."""
