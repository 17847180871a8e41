"""Finds the recordings in what a user names."""

import hashlib
import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from headcam.errors import HeadcamError
from headcam.recording.layouts import Tracker, gaze_table_of, tracker_in

IMAGE_SUFFIXES = {
    *(".avif", ".bmp", ".jfif", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"),
    *(".heic", ".heif"),  # listed so that they are reported as unreadable, not passed over
}
VIDEO_SUFFIXES = {
    *(".3gp", ".asf", ".avi", ".dv", ".flv", ".m2t", ".m2ts", ".m4v", ".mkv", ".mod", ".mov"),
    *(".mp4", ".mpeg", ".mpg", ".mts", ".mxf", ".ogv", ".ts", ".vob", ".webm", ".wmv"),
    *(".h264", ".h265"),  # likewise: they have no timestamps
}
OVERLAY_STEM = "overlay"  # of what `render` writes beside a result
FINGERPRINT_BYTES = 1 << 16


@dataclass(frozen=True)
class Recording:
    """One video, an eye tracker's folder, or the images of one folder."""

    path: Path
    name: Path
    """Where its result goes, below the output folder."""
    stills: tuple[Path, ...] = ()
    tracker: Tracker | None = None
    scene_videos: tuple[Path, ...] = ()
    """Of a tracker's folder, in order."""
    gaze_table: Path | None = None

    @property
    def videos(self) -> tuple[Path, ...]:
        if self.tracker and not self.scene_videos:
            raise HeadcamError(
                f"{self.path} is a recording of {self.tracker} without its scene video. "
                "Copy or download that too."
            )
        return self.scene_videos or (self.path,)

    def fingerprint(self) -> str:
        """Tells apart two recordings of one path, such as those of two memory cards."""
        digest = hashlib.sha256()
        for path in self.stills or self.scene_videos or [self.path]:
            try:
                with path.open("rb") as file:
                    size = file.seek(0, os.SEEK_END)
                    digest.update(size.to_bytes(8))
                    for offset in (0, size // 2, max(size - FINGERPRINT_BYTES, 0)):
                        file.seek(offset)
                        digest.update(file.read(FINGERPRINT_BYTES))
            except OSError:
                continue  # reading the frames reports it
        return digest.hexdigest()


def find_recordings(path: str | os.PathLike[str]) -> list[Recording]:
    """The recordings in a video, an image, or a folder and the folders below it."""
    path = Path(os.path.abspath(path))  # noqa: PTH100 (a link keeps its own name)
    try:
        if path.is_file():
            is_image = path.suffix.lower() in IMAGE_SUFFIXES
            name = Path(path.stem if path.stem.strip(".") else path.name)
            if is_image:
                return [Recording(path, name, (path,))]
            beside = list(path.parent.glob("*[gG][aA][zZ][eE].*"))
            return [Recording(path, name, gaze_table=gaze_table_of(path, beside, False))]
        recordings = list(_inside(path, Path(), set()))
    except OSError as error:
        raise HeadcamError(
            f"Cannot open {error.filename}: {error.strerror}. Check the path."
        ) from error
    if not recordings:
        raise HeadcamError(f"{path} holds no video or image. Name a file, or a folder with some.")
    return recordings


def _inside(folder: Path, below: Path, visited: set[Path]) -> Iterator[Recording]:
    visited.add(folder.resolve())
    entries = sorted((p for p in folder.iterdir() if p.name[0] != "."), key=lambda p: p.name)
    if (folder / "run.json").exists():
        entries = [path for path in entries if path.stem != OVERLAY_STEM]
    files = [path for path in entries if not path.is_dir()]
    name = below if below.parts else Path(folder.name or "recording")
    if found := tracker_in(folder, files):  # its other videos show the eyes, or are copies
        yield Recording(folder, name, tracker=found[0], scene_videos=tuple(found[1]))
        return
    if stills := tuple(path for path in files if path.suffix.lower() in IMAGE_SUFFIXES):
        yield Recording(folder, name, stills)
    videos = [path for path in files if path.suffix.lower() in VIDEO_SUFFIXES]
    for path in videos:
        table = gaze_table_of(path, files, is_only_video=len(videos) == 1)
        yield Recording(path, below / path.stem, gaze_table=table)
    for path in entries:
        # Memory cards carry system folders that no one may read.
        is_system = path.name in ("System Volume Information", "$RECYCLE.BIN", "lost+found")
        if path.is_dir() and not is_system and path.resolve() not in visited:
            yield from _inside(path, below / path.name, visited)
