"""Live MP4 recordings are downscaled to a size that common decoders support."""

import av
import numpy as np
import pytest

from nca_viewer.export.recording import Recording
from support import read_video


@pytest.mark.parametrize(
    ("canvas_size", "expected_size"),
    [
        ((3840, 2160), (3840, 2160)),
        ((4096, 2304), (2048, 1152)),
        ((5120, 2880), (2560, 1440)),
        ((4513, 2881), (2258, 1442)),
        ((4816, 400), (2408, 200)),
    ],
)
def test_live_mp4_stays_within_h264_level_5_1(tmp_path, canvas_size, expected_size):
    width, height = canvas_size
    frame = np.full((height, width, 4), (200, 40, 40, 255), np.uint8)
    frame[:, width // 2 :] = 40, 40, 200, 255
    with Recording(path := tmp_path / "a.mp4", canvas_size, is_live=True) as recording:
        recording.add_frame(frame, end_seconds=0.1)
        resized_frame = frame[: height // 2, : width // 2]
        recording.add_frame(resized_frame, end_seconds=0.2)
    with av.open(path) as video:
        assert video.streams.video[0].codec_context.extradata[3] <= 51  # avcC's level byte.
    first_frame, _ = read_video(path)[0]
    assert first_frame.shape[1::-1] == expected_size
    assert np.abs(first_frame[-1, [0, -1]] - np.array([(200, 40, 40), (40, 40, 200)])).max() < 5
