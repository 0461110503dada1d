import math

import cv2
import numpy as np
import pytest
from recordings import CALIBRATION, START_S, BagMaker, approach

from ros2_vistars.config import Config
from ros2_vistars.core.errors import RecordingError
from ros2_vistars.io.recording import open_recording

(FRAME,) = approach(1)
JPEG = cv2.imencode(".jpg", FRAME)[1].tobytes()


def read(path, topic=None, config=Config()):  # noqa: B008
    with open_recording(path, config, topic) as recording:
        return list(recording), recording.facts


@pytest.mark.parametrize("ros1", [False, True])
def test_frames_come_with_their_lens_and_readings(tmp_path, ros1):
    bag = BagMaker(ros1).drive([FRAME] * 5).write(tmp_path / ("a.bag" if ros1 else "a"))
    for sensed in read(bag)[0]:
        assert sensed.frame.lens.fx == 140
        for readings in (sensed.odometry, sensed.gyro):
            leads_s = [reading.stamp_s - sensed.frame.stamp_s for reading in readings]
            assert leads_s == pytest.approx([-0.03, 0.02], abs=1e-5)


def test_a_calibration_file_overrides_camera_info(tmp_path):
    (tmp_path / "lens.yaml").write_text(CALIBRATION)
    config = Config().updated({"camera.calibration": str(tmp_path / "lens.yaml")})
    (sensed,), _ = read(BagMaker().drive([FRAME]).write(tmp_path / "a"), config=config)
    assert sensed.frame.lens.fx == 140.5


def test_each_robot_keeps_its_own_topics(tmp_path):
    maker = BagMaker()
    for robot in ("/tb1", "/tb2"):
        maker.image(1, FRAME, f"{robot}/camera/image_raw")
        maker.image(1, FRAME, f"{robot}/vistars/debug_image")
        maker.image(1, FRAME.astype("<u2"), f"{robot}/camera/depth/image_raw", "mono16")
        maker.info(1, 99.0, f"{robot}/camera/depth/camera_info")
        maker.imu(1, 0.0, f"{robot}/camera/imu", "camera_imu_optical_frame")
        maker.odom(1, 0.0, topic=f"{robot}/ground_truth")
        maker.odom(1, 0.0, topic=f"{robot}/odom")
    maker.info(1, 140.0, "/tb1/camera/camera_info")
    maker.imu(1, 0.0, "/tb1/imu")
    bag = maker.write(tmp_path / "a")
    with pytest.raises(RecordingError, match=r"of /tb1/camera/image_raw, /tb2/camera/image_raw$"):
        read(bag)
    assert list(read(bag, "tb1/camera/image_raw")[1].values()) == [
        f"/tb1/{name}" for name in ("camera/image_raw", "camera/camera_info", "odom", "imu")
    ]
    facts = read(bag, "/tb2/camera/image_raw")[1]
    assert facts["odometry"] == "/tb2/odom" and not {"camera_info", "gyro"} & set(facts)
    with pytest.raises(RecordingError, match="no images on /tb3"):
        read(bag, "/tb3")


def test_raw_and_compressed_are_one_camera(tmp_path):
    maker = BagMaker().drive([FRAME])
    maker.compressed(START_S, JPEG)
    assert read(maker.write(tmp_path / "a"))[1]["camera"] == "/camera/image_raw"


def test_empty_payloads_and_bad_readings_are_left_out(tmp_path, caplog):
    maker = BagMaker()
    for stamp_s, content in enumerate([b"", JPEG, b"", JPEG], 1):
        maker.odom(stamp_s, 0.0 if content else math.nan)
        maker.compressed(stamp_s, content)
        maker.info(stamp_s, 0.0)
        maker.arrival_s += 1
    frames, facts = read(maker.write(tmp_path / "a"))
    assert [(sensed.frame.stamp_s, len(sensed.odometry)) for sensed in frames] == [(2, 1), (4, 1)]
    assert "left out 2 frame" in caplog.text and caplog.text.count("not finite") == 1
    assert "62.2" in facts["calibration"]


def test_unstamped_frames_take_the_time_of_recording(tmp_path, caplog):
    maker = BagMaker()
    for _ in range(3):
        maker.image(0, FRAME)
        maker.arrival_s += 0.5
    stamps_s = [sensed.frame.stamp_s for sensed in read(maker.write(tmp_path / "a"))[0]]
    assert stamps_s == pytest.approx([1000, 1000.5, 1001])
    assert "no stamps" in caplog.text


@pytest.mark.parametrize("camera", ["frontleft", "hand_color", "hand_mono"])
def test_real_raw_and_compressed_frames_agree(data, camera):
    bags, topic = data / "bags/ros1_encodings", f"/spot/camera/{camera}/image"
    (raw,), _ = read(bags / "raw.bag", topic)
    (packed,), _ = read(bags / "compressed.bag", f"{topic}/compressed")
    difference = raw.frame.image.astype(float) - packed.frame.image
    assert np.abs(cv2.blur(difference, (8, 8))).mean() < 1  # JPEG keeps each block's mean


@pytest.mark.parametrize(
    ("bag", "topic", "cause"),
    [
        ("ros1_encodings/raw.bag", None, r"several cameras(?!.*depth).*frontleft.*hand_mono"),
        ("ros1_encodings/compressed.bag", None, r"several cameras(?!.*depth)"),
        ("ros1_encodings/compressedDepth.bag", None, "no camera, only depth"),
        ("ros1_encodings/raw.bag", "/spot/depth/frontleft/image", "holds depth"),
        ("turtlebot3_no_camera", None, "no camera"),
        ("zstd_file_mcap", None, "no camera"),
        ("stub_images_mcap", None, "too short, 30 bytes"),
        ("stub_images_mcap", "/test/sensor_msgs/compressed_image", "10 bytes are too short"),
    ],
)
def test_real_bags_that_cannot_be_replayed(data, bag, topic, cause):
    with pytest.raises(RecordingError, match=cause):
        read(data / "bags" / bag, topic)
