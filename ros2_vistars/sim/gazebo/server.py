"""Runs Gazebo in lockstep. This is a script for Gazebo's own Python, which lacks our package.

    python server.py WORLD IMAGE_TOPIC POSE_TOPIC CAMERA_INFO_TOPIC

Each line of input is a JSON request. `{"until": N, "wheels": [LEFT, RIGHT], "movers": [...]}` turns
the wheels at these rates up to physics step N, with the movers' joints at these positions, and is
answered by the true x, y and yaw as three doubles.
`{"picture": true}` is answered by the RGB frame of the present moment. When its input ends, for
whatever reason, the script deletes the world's folder and exits.
"""

import json
import math
import os
import queue
import shutil
import struct
import sys
import threading
import time
from typing import Any

from gz.msgs.image_pb2 import Image
from gz.msgs.odometry_pb2 import Odometry
from gz.sim import Joint, Model, TestFixture, World, world_entity
from gz.transport import Node

_PATIENCE_S = 90.0  # the longest wait for a picture or a pose
_START_STEPS = 90  # of physics, within which the camera must have started


class _Simulation:
    def __init__(
        self, world: str, image_topic: str, pose_topic: str, camera_info_topic: str
    ) -> None:
        self._images: queue.Queue[Any] = queue.Queue()
        self._poses: queue.Queue[Any] = queue.Queue()
        self._wheels = [0.0, 0.0]
        self._movers: list[float] = []
        self._axles: list[Any] = []
        self._rails: list[Any] = []
        self._steps, self._now_s = 0, 0.0
        self._node = Node()
        self._node.subscribe(Image, image_topic, self._images.put)
        self._node.subscribe(Odometry, pose_topic, self._poses.put)
        self._fixture = TestFixture(world)
        self._fixture.on_pre_update(self._set_joints)
        self._fixture.finalize()
        self._server = self._fixture.server()
        # The renderer starts in a thread of its own, but only while the world is being stepped.
        while camera_info_topic not in self._node.topic_list():
            if self._steps == _START_STEPS:
                raise TimeoutError("the camera never started")
            self._server.run(True, 1, False)
            time.sleep(0.02 * self._steps)

    def advance(self, until: int, wheels: list[float], movers: list[float]) -> bytes:
        self._wheels, self._movers = wheels, movers
        self._server.run(True, until - self._steps, False)
        pose = self._present(self._poses).pose
        yaw_rad = 2 * math.atan2(pose.orientation.z, pose.orientation.w)
        return struct.pack("3d", pose.position.x, pose.position.y, yaw_rad)

    def picture(self) -> bytes:
        return bytes(self._present(self._images).data)

    def _present(self, messages: "queue.Queue[Any]") -> Any:
        while True:
            message = messages.get(timeout=_PATIENCE_S)
            if message.header.stamp.sec + message.header.stamp.nsec / 1e9 > self._now_s - 1e-6:
                return message

    def _set_joints(self, info: Any, ecm: Any) -> None:
        self._steps, self._now_s = info.iterations, info.sim_time.total_seconds()
        if not self._axles:
            self._axles = [_joint(ecm, "burger", f"{side}_axle") for side in ("left", "right")]
        for index in range(len(self._rails), len(self._movers)):
            self._rails.append(_joint(ecm, f"mover_{index}", "rail"))
        for rail, position in zip(self._rails, self._movers, strict=True):
            rail.reset_position(ecm, [position])
            rail.set_velocity(ecm, [0.0])
        for axle, rate_rad_s in zip(self._axles, self._wheels, strict=True):
            axle.set_velocity(ecm, [rate_rad_s])


def _joint(ecm: Any, model: str, name: str) -> Any:
    return Joint(Model(World(world_entity(ecm)).model_by_name(ecm, model)).joint_by_name(ecm, name))


def _read_until_end(requests: "queue.Queue[Any]", folder: str) -> None:
    for line in sys.stdin:
        requests.put(json.loads(line))
    shutil.rmtree(folder, ignore_errors=True)
    os._exit(0)  # Gazebo's bindings can hang in a normal exit


def _serve(world: str, *topics: str) -> None:
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # Gazebo's own chatter goes to the log
    requests: queue.Queue[Any] = queue.Queue()
    folder = os.path.dirname(world)
    threading.Thread(target=_read_until_end, args=(requests, folder), daemon=True).start()
    simulation = _Simulation(world, *topics)
    while True:
        request = requests.get()
        answers.write(
            simulation.picture() if "picture" in request else simulation.advance(**request)
        )
        answers.flush()


if __name__ == "__main__":
    try:
        _serve(*sys.argv[1:])
    except Exception as error:
        os.write(2, f"Error: {error!r}\n".encode())
        os._exit(1)
