"""Compares our reading of a Neon recording with the makers' library. Usage: gaze_readers.py DATA

The recording is read twice: with the gaze from Pupil Cloud, and with that of the phone alone.
"""

import json
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import headcam

PEER = ["uv", "run", "--quiet", "--script", str(Path(__file__).with_name("neon_peer.py"))]
# A container rounds its times, and we round places to 0.1 px.
LIMITS = {"time, ms": 0.2, "place, px": 0.051, "other validity": 0, "other frame": 0}
NEAR_TIE_S = 0.0002


def differences(folder: Path) -> dict[str, float]:
    printed = subprocess.run([*PEER, folder], check=True, stdout=subprocess.PIPE).stdout
    peer = {name: np.array(values) for name, values in json.loads(printed).items()}
    result = headcam.analyze(folder)
    gaze = result.gaze
    if gaze is None or (gaze.height, result.frames.height) != (
        len(peer["gaze_ns"]),
        len(peer["frames_ns"]),
    ):
        sys.exit("The numbers of samples or of frames differ.")
    time_s, frames_s = (
        (peer[key] - peer["frames_ns"][0]) / 1e9 for key in ("gaze_ns", "frames_ns")
    )
    away_s = np.abs(time_s[:, None] - frames_s)
    nearest_s = away_s.min(axis=1)
    placed = gaze["frame"].is_not_null().to_numpy()
    ours_s = away_s[placed, gaze["frame"].drop_nulls().to_numpy()]
    unplaced = ~placed & (nearest_s < np.median(np.diff(frames_s)) / 2 - NEAR_TIE_S)
    return {
        "samples": gaze.height,
        "time, ms": 1000 * np.abs(gaze["time_s"].to_numpy() - time_s).max(),
        "place, px": np.abs(gaze["x", "y"].to_numpy() - peer["places_px"]).max(),
        "other validity": (gaze["valid"].to_numpy() != (peer["worn"].ravel() > 0)).sum(),
        "other frame": (ours_s > nearest_s[placed] + NEAR_TIE_S).sum() + unplaced.sum(),
    }


def link_readable(source: Path, folder: Path, with_cloud: bool) -> None:
    """The library cannot open the times of a part whose video is absent."""
    for file in source.iterdir():
        lacks_video = "Scene Camera" in file.name and not file.with_suffix(".mp4").exists()
        if not lacks_video and (with_cloud or "200hz" not in file.name):
            (folder / file.name).symlink_to(file.resolve())


def main(data: Path) -> int:
    agrees = True
    for name, with_cloud in (("Pupil Cloud", True), ("phone", False)):
        with TemporaryDirectory() as folder:
            link_readable(data / "formats/neon", Path(folder), with_cloud)
            found = differences(Path(folder))
        print(f"{name}: " + "; ".join(f"{key} {value:.4g}" for key, value in found.items()))
        agrees &= all(found[key] <= limit for key, limit in LIMITS.items())
    return 0 if agrees else 1


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])) if len(sys.argv) == 2 else __doc__)
