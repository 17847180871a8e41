# /// script
# requires-python = ">=3.11"
# dependencies = ["pupil-labs-neon-recording==2.1.6"]
# ///
"""Prints a Neon folder's gaze and frame times as JSON, as the makers' library reads them."""

import json
import sys

import pupil_labs.neon_recording as neon

if __name__ == "__main__":
    recording = neon.open(sys.argv[1])
    streams = {
        "frames_ns": recording.scene.time,
        "gaze_ns": recording.gaze.time,
        "places_px": recording.gaze.point,
        "worn": recording.worn.worn,
    }
    print(json.dumps({name: values.tolist() for name, values in streams.items()}))
