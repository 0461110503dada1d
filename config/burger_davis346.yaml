# A Burger with a DAVIS346, driven on events alone. Copy this file and measure your own mount.
camera:
  hfov_deg: 67.0  # a 4.8 mm lens; set yours, or replace this line with `calibration: FILE`
  height_m: 0.12  # of the lens, above the floor
  forward_m: 0.05  # of the lens, ahead of the axle
  pitch_rad: 0.1  # positive looks down; the floor's events are what keep the scale
events:
  width: 346  # a PointCloud2 does not say how large the sensor is
  height: 260
