"""Whether the middleware keeps the guard and the base in touch when the Wi-Fi drops."""

from ros2_vistars.doctor.findings import Finding, ok, warning


def check_middleware(identifier: str) -> Finding:
    """Judge an RMW implementation by its name, such as `rmw_fastrtps_cpp`."""
    if "cyclonedds" in identifier:
        seen = (
            "under Cyclone DDS, nodes on one host can stop hearing each other when its Wi-Fi "
            "drops, and the base then keeps its last command"
        )
        return warning("middleware", seen, "use RMW_IMPLEMENTATION=rmw_fastrtps_cpp on the robot")
    if "zenoh" in identifier:
        seen = "under Zenoh, a restarted guard finds the base only through a router"
        return warning("middleware", seen, "run rmw_zenohd on the robot itself")
    return ok("middleware", identifier)
