"""One package for both pip and colcon's ament_python."""

from glob import glob

from setuptools import find_packages, setup

NAME = "ros2_vistars"

# The community's wheels of the real rclpy. A robot uses its own ROS instead.
ROS_WHEELS = [
    f"ros-jazzy-{name}; sys_platform == 'linux' and platform_machine == 'x86_64'"
    for name in (
        "rclpy",
        "rmw-fastrtps-cpp",
        "sensor-msgs",
        "nav-msgs",
        "diagnostic-msgs",
        "std-srvs",
        "visualization-msgs",
    )
]

setup(
    name=NAME,
    version="0.1.0",
    description="Camera-only navigation for a TurtleBot3 Burger, by models of biological vision",
    license="Apache-2.0",
    python_requires=">=3.10",
    packages=find_packages(include=[NAME, f"{NAME}.*"]),
    package_data={NAME: ["py.typed"], f"{NAME}.viz": ["*.html", "*.css", "*.js"]},
    data_files=[
        ("share/ament_index/resource_index/packages", [f"resource/{NAME}"]),
        (f"share/{NAME}", ["package.xml"]),
        (f"share/{NAME}/launch", glob("launch/*.launch.py")),
        (f"share/{NAME}/config", glob("config/*.*")),
    ],
    install_requires=[
        "joblib>=1.4",
        "numba>=0.60",
        "numpy>=1.26",
        "opencv-python-headless>=4.5.4",
        "pyyaml>=5.4",
        "rosbags>=0.10",
        "tqdm>=4.60",
    ],
    extras_require={
        "all": ROS_WHEELS,
        "test": ["hypothesis", "pytest"],
        "lint": ["import-linter", "mypy", "ruff", "types-PyYAML", "types-tqdm"],
    },
    entry_points={"console_scripts": [f"vistars = {NAME}.cli.main:main"]},
    zip_safe=False,
)
