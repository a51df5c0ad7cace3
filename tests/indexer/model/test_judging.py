import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from indexer.density import BINARY, BIRADS, MIAS
from indexer.model.examples import Examples
from indexer.model.grading import fit_grading, svm_share
from indexer.model.judging import Blend, Doubt, Opinion, judge
from indexer.model.svm import Calibration
from indexer.network.grades import Grading, built_in

GRADING = Grading(np.array([1.0, 2.0]), 4.0)
CALIBRATION = Calibration(np.array([[0, 3, 3], [0, 0, 3.0]]), np.zeros(3))
FATTY, DENSE = np.array([-2.0, -2]), np.array([2.0, 2])


def graded(scores, ranks):
    return Examples(np.column_stack([np.ones(len(scores)), scores]), np.asarray(ranks), np.arange(len(scores)))


@pytest.mark.parametrize(("familiarity", "rank"), [(1, 0), (0.3, 2), (0, 2)])
def test_the_network_takes_over_as_an_image_gets_less_familiar(familiarity, rank):
    assert judge([Opinion(FATTY, familiarity, 3.0)], CALIBRATION, GRADING, Blend(0.9, of_rois=False)).rank == rank


def test_an_rois_label_is_withheld_where_the_whole_breast_contradicts_it():
    def judged(score):
        return judge([Opinion(FATTY, 1, score)], CALIBRATION, GRADING, Blend(0.6, of_rois=True))

    assert (judged(1.2).rank, judged(2.0).doubt, judged(2.0).probabilities) == (0, Doubt.CONTRADICTED, None)


def test_without_a_whole_breast_only_familiar_views_are_labelled():
    blend, foreign = Blend(0.6, of_rois=True), Opinion(FATTY, 0, None)
    assert judge([foreign], CALIBRATION, GRADING, blend).doubt == Doubt.UNLIKE
    assert judge([foreign, Opinion(DENSE, 1, None)], CALIBRATION, GRADING, blend).rank == 2


@given(st.floats(-1e3, 1e3), st.floats(0, 5), st.sampled_from([BIRADS, MIAS, BINARY]))
def test_a_higher_score_is_never_less_dense(score, step, scale):
    low, high = built_in(scale).probabilities([score, score + step])
    assert (len(low), low.sum(), low.min() >= 0) == (len(scale), pytest.approx(1), True)
    assert (high.cumsum() <= low.cumsum() + 1e-12).all()


def test_cut_points_follow_many_labels_and_hardly_a_few():
    random, readers = np.random.default_rng(0), Grading(built_in().cuts + 0.5, built_in().slope)
    scores = random.uniform(0, 4, 2000)
    examples = graded(scores, [random.choice(4, p=row) for row in readers.probabilities(scores)])
    assert fit_grading(examples, BIRADS).cuts == pytest.approx(readers.cuts, abs=0.1)
    assert fit_grading(examples[np.arange(5)], BIRADS).cuts == pytest.approx(built_in().cuts, abs=0.3)


@pytest.mark.parametrize(("patients", "least", "most"), [(6, 0, 0.05), (300, 0.59, 0.6)])
def test_an_svm_that_is_always_right_earns_its_share_only_with_patients(patients, least, most):
    ranks = np.arange(patients) % 3
    assert least <= svm_share(graded(np.full(patients, 1.5), ranks), GRADING, np.eye(3)[ranks]) <= most
