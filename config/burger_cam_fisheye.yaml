# turtlebot3_gazebo's stock burger_cam. Its camera_info describes a 60 degree pinhole and its TF
# is not where it renders from, so both are overridden here.
camera:
  calibration: burger_cam_lens.yaml
  height_m: 0.103  # 0.093 above base_link, which is 0.010 above the floor
  forward_m: 0.076
