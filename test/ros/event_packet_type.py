"""Builds `event_camera_msgs`, which has no wheel, so that its real type can cross DDS."""

import os
import subprocess
import sys

from event_recordings import PACKET_FIELDS

PACKAGE_XML = """\
<package format="3">
  <name>event_camera_msgs</name><version>1.0.0</version><description>For a test</description>
  <maintainer email="nobody@example.com">nobody</maintainer><license>Apache-2.0</license>
  <buildtool_depend>ament_cmake</buildtool_depend><depend>std_msgs</depend>
  <member_of_group>rosidl_interface_packages</member_of_group>
</package>
"""
CMAKE_LISTS = """\
cmake_minimum_required(VERSION 3.20)
project(event_camera_msgs)
find_package(ament_cmake REQUIRED)
find_package(rosidl_default_generators REQUIRED)
find_package(std_msgs REQUIRED)
# The wheels name their builder's include folders, which are not on this machine.
foreach(package builtin_interfaces std_msgs)
  set(target ${package}::${package}__rosidl_generator_py)
  if(TARGET ${target})
    set_target_properties(${target} PROPERTIES INTERFACE_INCLUDE_DIRECTORIES "")
  endif()
endforeach()
rosidl_generate_interfaces(${PROJECT_NAME} msg/EventPacket.msg DEPENDENCIES std_msgs)
ament_package()
"""


def build(folder):
    """Return the environment of a process that can import the package."""
    source, prefix = folder / "source", folder / "install"
    (source / "msg").mkdir(parents=True)
    (source / "msg/EventPacket.msg").write_text(PACKET_FIELDS)
    (source / "package.xml").write_text(PACKAGE_XML)
    (source / "CMakeLists.txt").write_text(CMAKE_LISTS)
    for name in ("gmock", "gtest", "pytest"):  # asked for by ament_cmake_ros, and never used here
        (folder / f"ament_cmake_{name}Config.cmake").touch()
    building = _with(
        AMENT_PREFIX_PATH=sys.prefix, CMAKE_PREFIX_PATH=f"{sys.prefix}{os.pathsep}{folder}"
    )
    pythons = [f"-D{name}_EXECUTABLE={sys.executable}" for name in ("Python3", "PYTHON")]
    options = (f"-DCMAKE_INSTALL_PREFIX={prefix}", *pythons)
    for words in (
        ("-S", source, "-B", folder / "build", "-DBUILD_TESTING=OFF", *options),
        ("--build", folder / "build", "--target", "install"),
    ):
        done = subprocess.run(["cmake", *words], env=building, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout[-2000:] + done.stderr[-2000:]
    python = next(prefix.glob("**/event_camera_msgs/msg/__init__.py")).parents[2]
    return _with(AMENT_PREFIX_PATH=prefix, LD_LIBRARY_PATH=prefix / "lib", PYTHONPATH=python)


def _with(**paths):
    joined = {
        name: os.pathsep.join(filter(None, (str(path), os.environ.get(name))))
        for name, path in paths.items()
    }
    return os.environ | joined
