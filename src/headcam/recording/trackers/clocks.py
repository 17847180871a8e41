"""A recording's gaze and the times of its videos, whichever tracker made it."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path

import numpy as np
import polars as pl

from headcam.boxes import Floats
from headcam.errors import HeadcamError
from headcam.recording.inputs import Recording
from headcam.recording.layouts import Tracker
from headcam.recording.orientation import Orientation
from headcam.recording.trackers import pupil, tobii
from headcam.recording.trackers.samples import Samples, reading
from headcam.recording.trackers.table import read_gaze_table
from headcam.recording.video import Video, open_video
from headcam.settings import Settings

# When a video's frames were taken, of which the first is enough; and a folder's gaze.
READERS: dict[Tracker, tuple[Callable[[Path], Floats | None], Callable[[Path], Samples]]] = {
    Tracker.NEON: (pupil.neon_frames_s, pupil.neon_gaze),
    Tracker.TIMESERIES: (pupil.timeseries_frames_s, pupil.timeseries_gaze),
    Tracker.CORE: (pupil.core_frames_s, pupil.core_gaze),
    Tracker.TOBII_2: (tobii.glasses_2_frames_s, tobii.glasses_2_gaze),
    Tracker.TOBII_3: (tobii.glasses_3_frames_s, tobii.glasses_3_gaze),
}
MAX_SPAN_S = 7 * 86_400
MAX_SHARE = 1e6  # a lost pupil can be placed many frames away, but further than this is no place
# Long enough to average out the rounding of samples to frames, and short enough to follow drift.
STRETCH_S = 2


def open_recording(recording: Recording, decoder_threads: int = 1) -> AbstractContextManager[Video]:
    """All of a recording's videos as one."""
    first, *later = recording.videos
    clocks_s = frame_clocks_s(recording) if later else []
    starts_s = [float(clock_s[0] - clocks_s[0][0]) for clock_s in clocks_s[1:]] or [0.0] * len(
        later
    )
    return open_video(first, decoder_threads, list(zip(later, starts_s, strict=True)))


def frame_clocks_s(recording: Recording) -> list[Floats]:
    """For each video, when its frames were taken by the tracker's clock. Empty if unknown."""
    clocks_s: list[Floats] = []
    if not recording.tracker:
        return []
    for video in recording.videos:
        with reading(f"The times of {video}"):
            clock_s = READERS[recording.tracker][0](video)
            if clock_s is None:
                return []
            if not len(clock_s) or not np.isfinite(clock_s).all():
                raise ValueError("there are none")
            if clocks_s and not 0 < clock_s[0] - clocks_s[-1][0] < MAX_SPAN_S:
                raise ValueError("they do not follow those of the part before")
            if np.ptp(clock_s) > MAX_SPAN_S:
                raise ValueError("they span over a week")
            clocks_s.append(clock_s)
    return clocks_s


def read_gaze(recording: Recording, settings: Settings) -> Samples | None:
    table = settings.gaze or recording.gaze_table
    if table and recording.stills:
        raise HeadcamError(f"{recording.path} holds stills, which have no times. Leave out --gaze.")
    if table:
        samples = read_gaze_table(Path(table))
    elif recording.tracker:
        with reading(f"The gaze in {recording.path}"):
            samples = READERS[recording.tracker][1](recording.path)
        clocks_s = frame_clocks_s(recording)
        if not clocks_s and samples.frames is None:
            raise HeadcamError(f"{recording.path} lacks world_timestamps.npy. Copy it in full.")
        with reading(str(samples.file)):
            if clocks_s and (np.abs(samples.clock_s - clocks_s[0][0]) > MAX_SPAN_S).any():
                raise ValueError("some of its times are over a week from the video's")
    else:
        return None
    if not len(samples.clock_s) or not np.isfinite(samples.clock_s).all():
        raise HeadcamError(
            f"{samples.file} holds no timed gaze. Name the video alone to go without."
        )
    return samples


def gaze_on_video(
    samples: Samples,
    clocks_s: list[Floats],
    frames: pl.DataFrame,
    rotate_deg: int,
    camera_px: tuple[int, int] | None = None,
) -> pl.DataFrame:
    """Gaze in the result's time and pixels. `camera_px` is the unscaled video's size."""
    orientation, frame_px = Orientation().turned(rotate_deg), frames["width", "height"].row(0)
    shares = samples.places / (camera_px or orientation.size(*frame_px) if samples.in_pixels else 1)
    shares = shares[:, ::-1] if orientation.transposed else shares
    shares = np.where([orientation.flipped_across, orientation.flipped_down], 1 - shares, shares)
    x, y = (np.where(np.abs(shares) < MAX_SHARE, shares, np.nan) * frame_px).round(1).T
    columns = {"x": x, "y": y, "valid": samples.valid & np.isfinite(x + y)}
    time_s = samples.clock_s - _lead_s(samples, clocks_s, frames)
    return pl.DataFrame({"time_s": time_s.round(6)} | columns, nan_to_null=True).sort(
        "time_s", maintain_order=True
    )


def _lead_s(samples: Samples, clocks_s: list[Floats], frames: pl.DataFrame) -> Floats | float:
    """How far the tracker's clock is ahead of the video's, at each sample."""
    numbers, time_s = frames["frame", "time_s"].to_numpy().T
    if samples.frames is not None:
        seen = (numbers[0] <= samples.frames) & (samples.frames <= numbers[-1])
        if not seen.any():
            raise HeadcamError(
                f"No sample of {samples.file} is of frames {numbers[0]:.0f} to {numbers[-1]:.0f}, "
                "which were analysed. Check that it belongs to this video."
            )
        return _smooth_lead_s(samples.clock_s, seen, np.interp(samples.frames, numbers, time_s))
    if not clocks_s:
        return 0.0
    # Each part was placed by its first frame. Within one, a container's times can drift.
    taken_s, lead_s = [clock_s[:1] for clock_s in clocks_s], [clocks_s[0][:1]] * len(clocks_s)
    for part, number, own_s in frames.group_by("video").agg("in_video", "time_s").iter_rows():
        known = np.array(number) < len(clocks_s[part])
        taken_s.append(clocks_s[part][np.array(number)[known]])
        lead_s.append(taken_s[-1] - np.array(own_s)[known])
    order = np.argsort(np.concatenate(taken_s), kind="stable")
    return np.interp(samples.clock_s, np.concatenate(taken_s)[order], np.concatenate(lead_s)[order])


def _smooth_lead_s(clock_s: Floats, seen: np.ndarray, frame_s: Floats) -> Floats:
    """A video that was saved again at a constant rate strays from the tracker's clock."""
    rows = np.flatnonzero(seen)[np.argsort(clock_s[seen], kind="stable")]
    count = int(np.clip(np.ptp(clock_s[rows]) / STRETCH_S, 1, len(rows)))
    stretches = np.array_split(np.column_stack([clock_s, clock_s - frame_s])[rows], count)
    middle_s, lead_s = np.transpose([stretch.mean(axis=0) for stretch in stretches])
    return np.interp(clock_s, middle_s, lead_s)
