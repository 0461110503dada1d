"""Calibration's drive on a flawed Burger, and bags of it."""

import functools

import cv2
from recordings import START_S, BagMaker

from ros2_vistars.evaluation.perception.calibration_error import Specimen


@functools.cache
def filmed(seed=3):
    specimen = Specimen(seed)
    return specimen, list(specimen.drive())


def true_settings(specimen):
    mount = {f"camera.{key}": value for key, value in specimen.rig.mount._asdict().items()}
    return {**mount, "camera.upside_down": specimen.upside_down, "camera.delay_s": specimen.delay_s}


def write_bag(path, steps, focal_px=0.0, late_s=0.0, pose=lambda pose: pose, gyro=True, jpeg=False):
    """`focal_px` is at a width of 320, and frames are stamped `late_s` before they should be."""
    maker = BagMaker()
    for sensed in steps:
        maker.arrival_s = 1000 + sensed.frame.stamp_s
        maker.info(START_S + sensed.frame.stamp_s, focal_px / 2)
        taken_s, image = START_S + sensed.frame.stamp_s - late_s, sensed.frame.image
        if jpeg:
            maker.compressed(taken_s, cv2.imencode(".jpg", image)[1].tobytes())
        else:
            maker.image(taken_s, image)
        for stamp_s, reading in sensed.odometry:
            x_m, y_m, yaw_rad = pose(reading)
            maker.arrival_s = 1000 + stamp_s
            maker.odom(START_S + stamp_s, x_m, yaw_rad)
            maker.messages[-1][2].pose.pose.position.y = y_m
        for stamp_s, turn_rad_s in sensed.gyro if gyro else ():
            maker.imu(START_S + stamp_s, turn_rad_s)
    maker.messages.sort(key=lambda message: message[1])
    return str(maker.write(path))
