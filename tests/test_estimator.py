import pickle

import numpy as np
import pytest
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import fitbench

LOGISTIC = ["tuned", "gd", "fmin-cg", "fmin-ncg", "minimize-lbfgs", "minimize-trust-ncg"]
LOGISTIC += ["sklearn-newton-cg", "sklearn-lbfgs", "sklearn-newton-cholesky"]


def tight(name, l2):
    return fitbench.estimator(name, model="logistic", l2=l2, tol=1e-12 if name == "tuned" else 1e-8)


@pytest.mark.parametrize("model", ["linear", "logistic", "network"])
def test_tuned_passes_check_estimator(model):
    outcomes = check_estimator(fitbench.estimator("tuned", model=model), on_skip=None)
    assert sum(outcome["status"] == "passed" for outcome in outcomes) > 40


@pytest.mark.parametrize("name", LOGISTIC)
def test_l2_is_lambda_and_not_c(name):
    assert tight(name, 0.1).fit([[-1], [1]], [0, 1]).coef_[0, 0] == pytest.approx(
        2.128035, abs=1e-5
    )


@pytest.mark.parametrize("name", LOGISTIC)
def test_three_classes_are_fitted_one_against_the_rest(name):
    model = tight(name, 1).fit([[-1], [0], [1]], ["a", "b", "c"])
    assert model.coef_[2, 0] == pytest.approx(0.701613, abs=1e-5)
    assert model.predict([[-9], [9]]).tolist() == ["a", "c"]


@pytest.mark.parametrize("name", ["tuned", "lstsq", "sklearn-linear"])
def test_the_courses_line(name, course_file):
    data = fitbench.load(course_file("ex1data1.txt"))
    model = fitbench.estimator(name, model="linear").fit(data.X, data.y)
    assert [model.intercept_, *model.coef_] == pytest.approx([-3.895781, 1.193034], abs=1e-6)


def test_grid_search_turns_l2_and_the_backends_own_parameters():
    data = fitbench.load("breast-cancer")
    pipeline = make_pipeline(StandardScaler(), fitbench.estimator("gd", model="logistic"))
    grid = {"backendclassifier__l2": [1, 1e6], "backendclassifier__max_iter": [0, 100]}
    search = GridSearchCV(pipeline, grid, cv=2).fit(data.X, data.y)
    assert list(search.best_params_.values()) == [1, 100]
    assert search.best_score_ > 0.95


def test_a_pickled_estimator_carries_no_rows():
    X = np.random.default_rng(0).normal(size=(2000, 3))
    model = fitbench.estimator("tuned", model="linear").fit(X, X[:, 0])
    assert len(pickle.dumps(model)) < 3000


def test_mistakes_name_the_choices():
    with pytest.raises(fitbench.InputError, match="linear, logistic, network"):
        fitbench.estimator("tuned")
    with pytest.raises(fitbench.InputError, match="max_iter"):
        fitbench.estimator("gd", model="linear", steps=3)
