# A Burger with a Pi camera v2 on its full sensor. Copy this file and measure your own mount.
camera:
  hfov_deg: 62.2  # delete this line once the camera is calibrated: it overrides camera_info
  height_m: 0.10  # of the lens, above the floor
  forward_m: 0.04  # of the lens, ahead of the axle
  pitch_rad: 0.0  # positive looks down
  upside_down: false
