# vistars/scan as a source of Nav2's local costmap. Merge this into your Nav2 parameters.
local_costmap:
  local_costmap:
    ros__parameters:
      global_frame: odom
      robot_base_frame: base_footprint
      rolling_window: true
      width: 3
      height: 3
      resolution: 0.05
      robot_radius: 0.125
      plugins: [camera_layer, inflation_layer]
      camera_layer:
        plugin: nav2_costmap_2d::ObstacleLayer
        observation_sources: camera
        camera:
          topic: /vistars/scan
          data_type: LaserScan
          marking: true
          clearing: true
          inf_is_valid: true  # infinity is floor seen clear for 1 m; NaN is unknown, and ignored
          raytrace_max_range: 1.0
          obstacle_max_range: 1.0
          min_obstacle_height: -0.1  # the scan lies on the floor
          max_obstacle_height: 0.5
      inflation_layer:
        plugin: nav2_costmap_2d::InflationLayer
        inflation_radius: 0.3
