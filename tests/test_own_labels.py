"""The label files that the project keeps, and how their pictures are found."""

from pathlib import Path, PurePosixPath

import av
import numpy as np
import pytest
from PIL import Image

from headcam import HeadcamError
from headcam.results.labels import Entry, read_labels
from headcam.training.pictures import located
from headcam.training.sources import OWN_LABELS

ROOT = Path(__file__).parents[1]


def entries_in(folder):
    return [entry for path in sorted(folder.glob("*.json")) for entry in read_labels(path)]


def test_no_source_of_the_benchmarks_is_learned_from():
    def sources(entries):
        paths = (PurePosixPath(entry.file).parts for entry in entries)
        return {parts[1] if parts[0] == "clips" else parts[0] for parts in paths}

    learned, measured = sources(entries_in(OWN_LABELS)), sources(entries_in(ROOT / "benchmarks"))
    assert learned
    assert measured
    assert not learned & measured


def test_no_picture_is_labelled_twice():
    boxed = [entry for entry in entries_in(OWN_LABELS) if entry.hands is not None]
    names = [(e.file, e.frame, str(e.model_extra.get("crop"))) for e in boxed]
    assert len(set(names)) == len(names)


def test_the_kitchen_tiles_that_resemble_validation_clips_are_left_out():
    tiles = {
        (e.crop[1] // 135, e.crop[0] // 240) for e in read_labels(OWN_LABELS / "kitchens.json")
    }
    assert set(np.ndindex(8, 8)) - tiles == {(4, 7), (1, 0)}


def test_a_tile_of_a_frame_is_cut_out_exactly(tmp_path):
    entry = Entry(file="table.mp4", frame=7, crop=[10, 20, 110, 70], width=100, height=50)
    (still,) = located([entry], [tmp_path, ROOT / "samples"], tmp_path / "frames")
    with av.open(str(ROOT / "samples/table.mp4")) as container:
        frames = [frame.to_ndarray(format="rgb24") for frame in container.decode(video=0)]
    assert np.array_equal(Image.open(still.file), frames[7][20:70, 10:110])


def test_a_missing_set_is_named(tmp_path):
    with pytest.raises(HeadcamError, match=r"some-set/a\.jpg is not in .* Fetch"):
        located([Entry(file="some-set/a.jpg", width=1, height=1)], [tmp_path], tmp_path)
