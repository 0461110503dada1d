import pytest
from recordings import BagMaker

from ros2_vistars.core.camera import Lens
from ros2_vistars.io.messages import to_gyro, to_lens, to_odometry


@pytest.mark.parametrize("ros1", [False, True])
def test_messages_become_records(ros1):
    bag = BagMaker(ros1)
    bag.odom(12.5, 3.0, yaw_rad=-3.0)
    bag.imu(12.75, 0.4)
    bag.info(1.0, 0.0)
    bag.info(1.0, 140.0)
    odom, imu, blank, info = (message for _, _, message in bag.messages)
    assert to_odometry(odom).stamp_s == 12.5
    assert to_odometry(odom).pose == pytest.approx((3.0, 0.0, -3.0))
    assert to_gyro(imu) == (12.75, 0.4)
    assert to_lens(blank) is None
    assert to_lens(info) == Lens(160, 120, 140, 140, 80, 60, "plumb_bob", (0,) * 5)


def test_rclpys_camera_info_when_rectified_and_cropped():
    messages = pytest.importorskip("sensor_msgs.msg")
    info = messages.CameraInfo(width=640, height=480, distortion_model="equidistant", d=[0.1] * 4)
    info.k = [500.0, 0.0, 320.0, 0.0, 500.0, 240.0, 0.0, 0.0, 1.0]
    info.p = [400.0, 0.0, 310.0, 0.0, 0.0, 410.0, 230.0, 0.0, 0.0, 0.0, 1.0, 0.0]
    assert to_lens(info, rectified=True) == Lens(640, 480, 400, 410, 310, 230)
    info.roi = messages.RegionOfInterest(x_offset=100, y_offset=50, width=400, height=300)
    assert to_lens(info) == Lens(400, 300, 500, 500, 220, 190, "equidistant", (0.1,) * 4)
