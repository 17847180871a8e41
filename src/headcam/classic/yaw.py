"""A linear SVM for classes of yaw, and a Venn predictor that turns its verdict into chances."""

import json
from dataclasses import asdict, dataclass
from functools import cache
from pathlib import Path

import numpy as np

from headcam.boxes import Floats
from headcam.files import write_json

MODEL_FILE = Path(__file__).parent / "models/yaw.json"
PENALTY = 1.0  # the SVM's C
VENN_FOLDS = 5


@dataclass(frozen=True, eq=False)
class YawClassifier:
    weights: Floats  # (classes, features)
    offsets: Floats
    category_counts: Floats  # (the SVM's top class, true class) of the training examples

    @classmethod
    def learn(cls, descriptors: Floats, classes: np.ndarray, people: np.ndarray) -> "YawClassifier":
        """`classes` count from 0."""
        from sklearn.model_selection import GroupKFold, cross_val_predict
        from sklearn.svm import LinearSVC

        svm = LinearSVC(C=PENALTY, class_weight="balanced", dual=True, random_state=0)
        # An SVM is nearly always right about its own examples, so each is put in its category by
        # one that never saw that person.
        top = cross_val_predict(svm, descriptors, classes, groups=people, cv=GroupKFold(VENN_FOLDS))
        svm.fit(descriptors, classes)
        counts = np.zeros((len(svm.classes_),) * 2)
        np.add.at(counts, (top, classes), 1)
        return cls(svm.coef_, svm.intercept_, counts)

    def top_class(self, descriptors: Floats) -> np.ndarray:
        return (descriptors @ self.weights.T + self.offsets).argmax(axis=-1)

    def venn_chances(self, descriptors: Floats) -> Floats:
        """The paper's equation 4: a distribution over classes for each class that it might have."""
        counts = self.category_counts[self.top_class(descriptors)][..., None, :]
        with_it = counts + np.eye(len(self.offsets))
        return with_it / with_it.sum(axis=-1, keepdims=True)

    def chances(self, descriptors: Floats) -> Floats:
        return self.venn_chances(descriptors).mean(axis=-2)

    def save(self, path: Path) -> None:
        write_json(path, asdict(self))


@cache
def shipped_classifier() -> YawClassifier:
    return YawClassifier(**{k: np.array(v) for k, v in json.loads(MODEL_FILE.read_bytes()).items()})
