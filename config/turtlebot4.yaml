# A TurtleBot 4 Standard. The sizes are the maker's; none was measured by us.
# The camera's mount comes from this robot's TF.
robot:
  radius_m: 0.171
  half_width_m: 0.171
  height_m: 0.36
  wheel_separation_m: 0.233
  wheel_limit_m_s: 0.3
steering:
  speed_m_s: 0.3
