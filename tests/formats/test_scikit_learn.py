import numpy as np
import pytest

import intsens
from tests.formats.graphs import assert_agrees, written

pytest.importorskip("sklearn")
from sklearn import preprocessing as pre
from sklearn.compose import TransformedTargetRegressor
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline

pytestmark = pytest.mark.filterwarnings("ignore:Stochastic Optimizer")
X = np.random.default_rng(0).normal(3, 2, (30, 3))
Y = np.c_[X.sum(axis=1), X[:, 0] ** 2]


def mlp(kind=MLPRegressor, activation="relu"):
    return kind(hidden_layer_sizes=(5, 4), activation=activation, max_iter=2, random_state=0)


@pytest.mark.parametrize(
    "model",
    [
        *(mlp(activation=name) for name in ("identity", "logistic", "tanh", "relu")),
        make_pipeline(pre.StandardScaler(), "passthrough", mlp()),
        make_pipeline(pre.StandardScaler(with_mean=False), pre.StandardScaler(with_std=False), mlp()),
        make_pipeline(make_pipeline(pre.MinMaxScaler((-2, 3), clip=True)), mlp()),
        make_pipeline(pre.RobustScaler(), pre.MaxAbsScaler(), mlp()),
        TransformedTargetRegressor(
            make_pipeline(pre.MinMaxScaler(), mlp()), transformer=pre.StandardScaler()
        ),
        TransformedTargetRegressor(mlp(), transformer=pre.MinMaxScaler()),
    ],
)
def test_regressors(model):
    network = intsens.from_sklearn(model.fit(X, Y))
    np.testing.assert_allclose(network(X * 2 - 3), model.predict(X * 2 - 3), rtol=0, atol=1e-12)
    assert network.n_parameters == 20 + 24 + 10


def test_classifiers():
    binary = mlp(MLPClassifier).fit(X, X[:, 0] > 3)
    np.testing.assert_allclose(intsens.from_sklearn(binary)(X), binary.predict_proba(X)[:, 1:], rtol=1e-12)
    several = mlp(MLPClassifier).fit(X, X.argmax(axis=1))
    with pytest.raises(intsens.UnsupportedError, match=r"softmax.*logits=True"):
        intsens.from_sklearn(several)
    odds = np.exp(intsens.from_sklearn(several, logits=True)(X))
    np.testing.assert_allclose(odds / odds.sum(axis=1, keepdims=True), several.predict_proba(X), rtol=1e-12)


def test_refusals():
    for model, message in [
        (mlp(), "isn't fitted"),
        (make_pipeline(pre.Normalizer(), mlp()).fit(X, Y), "Normalizer isn't supported"),
        (pre.StandardScaler().fit(X), "has no MLP"),
        ("model.pkl", "expected a scikit-learn model"),
    ]:
        with pytest.raises(intsens.InputError, match=message):
            intsens.from_sklearn(model)


@pytest.mark.parametrize("dtype", ["f", "d"])
@pytest.mark.parametrize("scaler", [pre.StandardScaler, pre.MinMaxScaler, pre.RobustScaler])
def test_exports_by_skl2onnx(tmp_path, scaler, dtype):
    skl2onnx = pytest.importorskip("skl2onnx")
    path = written(tmp_path, skl2onnx.to_onnx(make_pipeline(scaler(), mlp()).fit(X, Y), X.astype(dtype)))
    network = intsens.load(path)
    assert_agrees(network, path)
    assert network.n_parameters == 54
