"""Finds the recordings in what a user names."""

import hashlib
import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from headcam.errors import HeadcamError
from headcam.recording.cameras import in_chapters, is_chapter, is_side_folder, is_small_copy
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
    """Of a tracker's folder, or a video's chapters, in order."""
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
        return fingerprint_of(self.stills or self.scene_videos or [self.path])


def fingerprint_of(files: Iterable[Path]) -> str:
    """Of their sizes, beginnings, middles and ends."""
    digest = hashlib.sha256()
    for path in files:
        try:
            if _is_special(path):
                continue
            with path.open("rb") as file:
                size = file.seek(0, os.SEEK_END)
                digest.update(size.to_bytes(8))
                for offset in (0, size // 2, max(size - FINGERPRINT_BYTES, 0)):
                    file.seek(offset)
                    digest.update(file.read(FINGERPRINT_BYTES))
        except OSError:
            continue  # reading the frames reports it
    return digest.hexdigest()


def find_recordings(
    path: str | os.PathLike[str], on_error: Callable[[Path, HeadcamError], None] | None = None
) -> list[Recording]:
    """The recordings in a video, an image, or a folder and the folders below it.

    With `on_error`, a folder below that cannot be read is reported to it and passed over.
    """
    path = Path(os.path.abspath(path))  # noqa: PTH100 (a link keeps its own name)
    try:
        if path.is_file():
            is_image = path.suffix.lower() in IMAGE_SUFFIXES
            if is_image:
                return [Recording(path, _name(path), (path,))]
            others = sorted(path.parent.iterdir()) if is_chapter(path) else [path]
            others = [other for other in others if not _is_special(other)]
            chapters = next(own for own in in_chapters(others) if path.name.lower() in _names(own))
            beside = list(path.parent.glob("*[gG][aA][zZ][eE].*"))
            return [_video(chapters, Path(), gaze_table_of(chapters[0], beside, False))]
        recordings = list(_inside(path, Path(), set(), on_error))
    except OSError as error:
        raise _cannot_open(error) from error
    if not recordings:
        raise HeadcamError(f"{path} holds no video or image. Name a file, or a folder with some.")
    return recordings


def _is_special(path: Path) -> bool:
    """A folder, or a pipe or device, which could be waited on for ever. A broken link is not."""
    return os.path.exists(path) and not path.is_file()  # noqa: PTH110 (this one never raises)


def _cannot_open(error: OSError) -> HeadcamError:
    return HeadcamError(f"Cannot open {error.filename}: {error.strerror}. Check the path.")


def _name(file: Path) -> Path:
    return Path(file.stem if file.stem.strip(".") else file.name)


def _names(files: Iterable[Path]) -> list[str]:
    return [file.name.lower() for file in files]


def _video(chapters: tuple[Path, ...], below: Path, gaze_table: Path | None) -> Recording:
    several = chapters if len(chapters) > 1 else ()
    return Recording(chapters[0], below / _name(chapters[0]), (), None, several, gaze_table)


def _inside(
    folder: Path,
    below: Path,
    visited: set[Path],
    on_error: Callable[[Path, HeadcamError], None] | None,
) -> Iterator[Recording]:
    visited.add(folder.resolve())
    entries = sorted((p for p in folder.iterdir() if p.name[0] != "."), key=lambda p: p.name)
    if (folder / "run.json").exists():
        entries = [path for path in entries if path.stem != OVERLAY_STEM]
    files = [path for path in entries if not _is_special(path)]
    name = below if below.parts else Path(folder.name or "recording")
    if found := tracker_in(folder, files):  # its other videos show the eyes, or are copies
        yield Recording(folder, name, tracker=found[0], scene_videos=tuple(found[1]))
        return
    if stills := tuple(path for path in files if path.suffix.lower() in IMAGE_SUFFIXES):
        yield Recording(folder, name, stills)
    videos = [path for path in files if path.suffix.lower() in VIDEO_SUFFIXES]
    filmed = in_chapters([path for path in videos if not is_small_copy(path, videos)])
    for chapters in filmed:
        yield _video(chapters, below, gaze_table_of(chapters[0], files, len(filmed) == 1))
    for path in entries:
        # Memory cards carry system folders that no one may read.
        is_system = path.name in ("System Volume Information", "$RECYCLE.BIN", "lost+found")
        if path.is_dir() and not (is_system or is_side_folder(path) or path.resolve() in visited):
            try:
                yield from _inside(path, below / path.name, visited, on_error)
            except OSError as error:
                if not on_error:
                    raise
                on_error(path, _cannot_open(error))
