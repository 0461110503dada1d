"""Builds the message packages that have no wheel, so that their real types can cross DDS."""

import ctypes
import fcntl
import hashlib
import importlib.util
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from event_recordings import PACKET_FIELDS

# The fields of each package's published interfaces, as of Jazzy.
INTERFACES = {
    "event_camera_msgs": {"msg/EventPacket.msg": PACKET_FIELDS},
    "tf2_msgs": {"msg/TFMessage.msg": "geometry_msgs/TransformStamped[] transforms"},
    "nav2_msgs": {
        "msg/MissedWaypoint.msg": "uint32 index; geometry_msgs/PoseStamped goal; uint16 error_code",
        "action/NavigateToPose.action": "geometry_msgs/PoseStamped pose; string behavior_tree; "
        "---; uint16 NONE=0; uint16 error_code; string error_msg; "
        "---; geometry_msgs/PoseStamped current_pose; builtin_interfaces/Duration navigation_time; "
        "builtin_interfaces/Duration estimated_time_remaining; int16 number_of_recoveries; "
        "float32 distance_remaining",
        "action/FollowWaypoints.action": "uint32 number_of_loops; uint32 goal_index 0; "
        "geometry_msgs/PoseStamped[] poses; "
        "---; uint16 NONE=0; uint16 UNKNOWN=600; uint16 TASK_EXECUTOR_FAILED=601; "
        "MissedWaypoint[] missed_waypoints; uint16 error_code; string error_msg; "
        "---; uint32 current_waypoint",
    },
}
PACKAGE_XML = """\
<package format="3">
  <name>NAME</name><version>1.0.0</version><description>For a test</description>
  <maintainer email="nobody@example.com">nobody</maintainer><license>Apache-2.0</license>
  <buildtool_depend>ament_cmake</buildtool_depend>
  <depend>geometry_msgs</depend><depend>action_msgs</depend>
  <member_of_group>rosidl_interface_packages</member_of_group>
</package>
"""
CMAKE_LISTS = """\
cmake_minimum_required(VERSION 3.20)
project(NAME)
foreach(package ament_cmake rosidl_default_generators geometry_msgs action_msgs)
  find_package(${package} REQUIRED)
endforeach()
# The wheels name their builder's include folders, which are not on this machine.
foreach(package builtin_interfaces std_msgs geometry_msgs action_msgs unique_identifier_msgs
                service_msgs)
  set(target ${package}::${package}__rosidl_generator_py)
  if(TARGET ${target})
    set_target_properties(${target} PROPERTIES INTERFACE_INCLUDE_DIRECTORIES "")
  endif()
endforeach()
rosidl_generate_interfaces(${PROJECT_NAME} FILES DEPENDENCIES std_msgs geometry_msgs)
ament_package()
"""


def provide(name):
    """Let this process import a package. Return the environment in which a child can."""
    if importlib.util.find_spec(name) and name not in _provided:
        return dict(os.environ)
    if not (shutil.which("cmake") and importlib.util.find_spec("catkin_pkg")):
        pytest.skip(f"building {name} needs cmake, a compiler and the [messages] extra")
    version = hashlib.sha256(repr((INTERFACES[name], CMAKE_LISTS)).encode()).hexdigest()[:8]
    folder = Path(sys.prefix, "test-messages", f"{name}-{version}")  # kept for later runs
    prefix = folder / "install"
    folder.mkdir(parents=True, exist_ok=True)
    with open(folder / "lock", "w") as lock:  # another worker may be building it
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / "built").exists():
            _build(name, folder, prefix)
    python = next(prefix.glob(f"**/{name}/msg/__init__.py")).parents[2]
    if name not in _provided:
        _provided.add(name)
        sys.path.append(str(python))
        _load(sorted(prefix.glob("lib/*.so")))
    return _with(AMENT_PREFIX_PATH=prefix, LD_LIBRARY_PATH=prefix / "lib", PYTHONPATH=python)


_provided = set()


def _load(libraries):
    """LD_LIBRARY_PATH is read only at the start, so load them by hand: the generator's first."""
    for library in sorted(
        libraries, key=lambda path: ("generator_c" not in path.name, "_py" in path.name)
    ):
        ctypes.CDLL(str(library))


def _build(name, folder, prefix):
    source = folder / "source"
    for file, fields in INTERFACES[name].items():
        (source / file).parent.mkdir(parents=True, exist_ok=True)
        (source / file).write_text(fields.replace("; ", "\n") + "\n")
    (source / "package.xml").write_text(PACKAGE_XML.replace(">NAME<", f">{name}<"))
    lists = CMAKE_LISTS.replace("(NAME)", f"({name})").replace("FILES", " ".join(INTERFACES[name]))
    (source / "CMakeLists.txt").write_text(lists)
    for unused in ("gmock", "gtest", "pytest"):  # asked for by ament_cmake_ros
        (folder / f"ament_cmake_{unused}Config.cmake").touch()
    building = _with(
        AMENT_PREFIX_PATH=sys.prefix, CMAKE_PREFIX_PATH=f"{sys.prefix}{os.pathsep}{folder}"
    )
    pythons = [f"-D{each}_EXECUTABLE={sys.executable}" for each in ("Python3", "PYTHON")]
    options = (f"-DCMAKE_INSTALL_PREFIX={prefix}", *pythons)
    for words in (
        ("-S", source, "-B", folder / "build", "-DBUILD_TESTING=OFF", *options),
        ("--build", folder / "build", "--parallel", "2", "--target", "install"),
    ):
        done = subprocess.run(["cmake", *words], env=building, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout[-2000:] + done.stderr[-2000:]
    (folder / "built").touch()


def _with(**paths):
    joined = {
        name: os.pathsep.join(filter(None, (str(path), os.environ.get(name))))
        for name, path in paths.items()
    }
    return os.environ | joined
