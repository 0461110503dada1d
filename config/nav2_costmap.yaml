# Merge this into your Nav2 parameters. It adds vistars/scan to the local costmap, and sends Nav2's
# commands through the guard.
collision_monitor:  # Jazzy's last stage. docs/nav2.md covers Humble
  ros__parameters:
    cmd_vel_out_topic: cmd_vel_planner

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
        min_obstacle_height: -0.1  # the layer has a limit of its own, beside the source's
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
