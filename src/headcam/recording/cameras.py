"""How cameras name their files: chapters of one recording, and copies to pass over."""

import re
from collections.abc import Sequence
from pathlib import Path

# GoPro: GX010123.MP4 and GX020123.MP4; before the HERO6, GOPR0123.MP4 and then GP010123.MP4.
_CHAPTER = re.compile(r"(?i)(?P<kind>G[XHP]|GO(?=PR))(?P<chapter>\d\d|PR)(?P<number>\d{4})\.mp4")
# The name of a small copy, and that of the video which it is a copy of.
_COPIES = [(r"GL(\d{6})\.mp4", r"G[XH]\1\.mp4"), (r"LRV(_\d{8}_\d{6})_.*", r"VID\1_.*\.mp4")]
# Sony keeps thumbnails and small copies in these, beside the folder of clips.
_SIDE_FOLDERS, _CLIP_FOLDER = ("SUB", "THMBNL"), "CLIP"


def in_chapters(videos: Sequence[Path]) -> list[tuple[Path, ...]]:
    """The files of each recording. Where a chapter is missing, the next begins a new one."""
    places = {video: _place(video) for video in videos}
    by_place = {place: video for video, place in places.items() if place}
    recordings = []
    for video, place in places.items():
        if place and (place[0], place[1] - 1) in by_place and by_place[place] == video:
            continue
        chapters = [video]
        while place and (place := (place[0], place[1] + 1)) in by_place:
            chapters.append(by_place[place])
        recordings.append(tuple(chapters))
    return recordings


def is_chapter(video: Path) -> bool:
    return _place(video) is not None


def is_small_copy(video: Path, videos: Sequence[Path]) -> bool:
    for copy, original in _COPIES:
        if found := re.fullmatch(copy, video.name, re.IGNORECASE):
            pattern = original.replace(r"\1", found[1])
            return any(re.fullmatch(pattern, other.name, re.IGNORECASE) for other in videos)
    return False


def is_side_folder(folder: Path) -> bool:
    return folder.name in _SIDE_FOLDERS and folder.with_name(_CLIP_FOLDER).is_dir()


def _place(video: Path) -> tuple[str, int] | None:
    """Which recording a chapter is of, and its place in that."""
    if not (found := _CHAPTER.fullmatch(video.name)):
        return None
    kind, chapter = found["kind"].upper().replace("GO", "GP"), found["chapter"]
    return kind + found["number"], int(chapter) if chapter.isdigit() else 0
