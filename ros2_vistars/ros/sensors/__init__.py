"""What the nodes subscribe to: the camera, odometry, the gyro and TF."""
