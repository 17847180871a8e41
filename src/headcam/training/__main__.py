"""`python -m headcam.training`: arguments only."""

import logging
from pathlib import Path
from typing import Annotated

import cv2
import typer

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
Work = Annotated[Path, typer.Option(help="For checkpoints and rendered frames; outside the repo.")]


@app.command()
def train(
    data: Annotated[Path, typer.Option(help="The labelled sets.", exists=True)],
    sets: Annotated[Path, typer.Option(help="Clones of the larger sets.", exists=True)],
    work: Work,
) -> None:
    """Train the networks and the scene model into WORK/weights. Run again to resume."""
    from headcam.training import recipe
    from headcam.training.heads.mixture import HeadMixture
    from headcam.training.mixture import Mixture

    logging.basicConfig(format="%(asctime)s %(message)s")
    logging.getLogger("headcam").setLevel(logging.INFO)
    cv2.setNumThreads(1)
    mixture = Mixture(data, sets, work)
    recipe.train_detectors(mixture, work / "weights")
    recipe.train_pose(HeadMixture(mixture), work / "weights")
    recipe.train_figure(mixture, work / "weights")
    recipe.fit_scene_model(mixture, work / "weights")


@app.command()
def classic(
    data: Annotated[Path, typer.Option(help="The labelled sets.", exists=True)],
    out: Annotated[Path, typer.Option(help="A folder for the two files.")],
) -> None:
    """Learn the classic method's default profile and its classifier of yaw. Needs no PyTorch."""
    from headcam.training.classic import learn_default_profile, learn_yaw

    learn_default_profile(data, out)
    learn_yaw(data, out)


@app.command()
def sample(video: Path, work: Work) -> None:
    """Render a clip like the sample, with its labels beside it."""
    from headcam.training.render.output import write_sample

    work.mkdir(parents=True, exist_ok=True)
    write_sample(video, work / "bodies.npz")


if __name__ == "__main__":
    app()
