# A TurtleBot3 Waffle Pi with its Pi camera. The sizes are the maker's; none was measured by us.
# The camera's mount comes from this robot's TF.
robot:
  radius_m: 0.24  # to the rear corners, since the axle is 0.064 ahead of the centre
  half_width_m: 0.153
  height_m: 0.15
  wheel_separation_m: 0.287
  wheel_limit_m_s: 0.25
