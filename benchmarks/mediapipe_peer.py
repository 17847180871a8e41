# /// script
# requires-python = ">=3.11,<3.13"
# dependencies = ["mediapipe==0.10.21", "av"]
# ///
"""The peer, in an environment of its own, since this MediaPipe needs NumPy 1.

`video FILE CORE` prints its steady frames per second. `stills FOLDER` prints its hands as JSON, and
`yaws FILE` the frame, box and yaw of each face.
"""

import json
import math
import os
import sys
import time
from pathlib import Path

WARM_UP_FRAMES = 30
WRIST, MIDDLE_KNUCKLE = 0, 9
RIGHT_EYE_CORNER, LEFT_EYE_CORNER = 33, 263


def video_rate_hz(path: str, core: int) -> float:
    os.sched_setaffinity(0, {core})
    import av
    from mediapipe import solutions

    hands = solutions.hands.Hands(max_num_hands=4)
    faces = solutions.face_mesh.FaceMesh(max_num_faces=2)
    finished_s = []
    for frame in av.open(path).decode(video=0):
        rgb = frame.to_ndarray(format="rgb24")
        hands.process(rgb)
        faces.process(rgb)
        finished_s.append(time.perf_counter())
    steady_s = finished_s[WARM_UP_FRAMES:]
    return (len(steady_s) - 1) / (steady_s[-1] - steady_s[0])


def yaws_in_video(path: str) -> list[list[float]]:
    import av
    from mediapipe import solutions

    faces, rows = solutions.face_mesh.FaceMesh(max_num_faces=2), []
    for index, frame in enumerate(av.open(path).decode(video=0)):
        for face in faces.process(frame.to_ndarray(format="rgb24")).multi_face_landmarks or []:
            xs, ys = zip(
                *((p.x * frame.width, p.y * frame.height) for p in face.landmark), strict=True
            )
            right, left = face.landmark[RIGHT_EYE_CORNER], face.landmark[LEFT_EYE_CORNER]
            yaw_deg = math.degrees(math.atan2(right.z - left.z, left.x - right.x))
            rows.append([index, min(xs), min(ys), max(xs), max(ys), yaw_deg])
    return rows


def hands_in_stills(folder: str) -> list[list[dict]]:
    import cv2
    from mediapipe import solutions

    hands = solutions.hands.Hands(static_image_mode=True, max_num_hands=4)
    stills = []
    for path in sorted(Path(folder).iterdir()):
        found = hands.process(cv2.cvtColor(cv2.imread(str(path)), cv2.COLOR_BGR2RGB))
        pairs = zip(found.multi_hand_landmarks or [], found.multi_handedness or [], strict=True)
        stills.append([_hand(points.landmark, side.classification[0]) for points, side in pairs])
    return stills


def _hand(points, side) -> dict:
    xs, ys = [point.x for point in points], [point.y for point in points]
    margin_x, margin_y = 0.1 * (max(xs) - min(xs)), 0.1 * (max(ys) - min(ys))
    return {
        "box": [min(xs) - margin_x, min(ys) - margin_y, max(xs) + margin_x, max(ys) + margin_y],
        # It has no owners, so a hand that points up the picture is taken for the wearer's.
        "is_partners": ys[MIDDLE_KNUCKLE] > ys[WRIST],
        "is_right": side.label == "Left",  # it assumes a mirrored picture
        "score": side.score,
    }


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["video", path, core]:
            print(video_rate_hz(path, int(core)))
        case ["stills", folder]:
            print(json.dumps(hands_in_stills(folder)))
        case ["yaws", path]:
            print(json.dumps(yaws_in_video(path)))
        case _:
            sys.exit(__doc__)
