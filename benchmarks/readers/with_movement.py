# /// script
# requires-python = ">=3.12"
# dependencies = ["movement==0.17.0"]
# ///
"""Prints the frame and corners of each box in a VIA tracks file."""

import json
import sys

import numpy as np
from movement.io import load_bboxes

if __name__ == "__main__":
    tracks = load_bboxes.from_via_tracks_file(sys.argv[1], use_frame_numbers_from_file=True)
    tracks = tracks.transpose("time", ..., "space")
    centre, size = tracks["position"].to_numpy(), tracks["shape"].to_numpy()
    corners = np.concatenate([centre - size / 2, centre + size / 2], axis=-1)
    row, track = np.nonzero(np.isfinite(corners).all(axis=-1))
    frame = tracks["time"].to_numpy()[row]
    print(json.dumps(np.column_stack([frame, corners[row, track]]).tolist()))
