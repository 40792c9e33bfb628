import numpy as np
import pytest

import intsens
from tests.formats.graphs import assert_agrees, points

torch = pytest.importorskip("torch")
nn, F = torch.nn, torch.nn.functional


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


class Custom(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function, self.first, self.second = function, nn.Linear(4, 4), nn.Linear(8, 2, bias=False)
        self.register_buffer("mean", torch.randn(4))

    def forward(self, x):
        return self.function(self, x)


def residual(self, x):
    z = (x - self.mean) / 3
    h = F.leaky_relu(self.first(z), 0.2)
    h += z
    y = self.second(torch.cat([h.view(h.size(0), -1), 1 - x.flip(1) * 2], dim=1))
    left, right = h.chunk(2, dim=1)
    return y.clamp(-0.5, 0.25) + left - right, -torch.tanh(x[:, 1::2] @ self.second.weight.T[:2])


def trained(module):
    for part in module.modules():
        if hasattr(part, "running_var"):
            part.running_mean.normal_()
            part.running_var.uniform_(0.5, 2)
        if isinstance(part, nn.PReLU):
            nn.init.uniform_(part.weight)
    return module


MODULES = {
    "dense": lambda: (nn.Sequential(nn.Linear(3, 5), nn.Sigmoid(), nn.Dropout(), nn.Linear(5, 2)), (3,)),
    "residual": lambda: (Custom(residual), (4,)),
    "image": lambda: (
        nn.Sequential(
            *(
                nn.Conv2d(2, 4, 3, stride=(1, 2), padding=1, groups=2),
                nn.BatchNorm2d(4),
                nn.ReLU(inplace=True),
            ),
            *(nn.AvgPool2d(3, 2, 1, ceil_mode=True, count_include_pad=False), nn.ZeroPad2d((1, 0, 0, 1))),
            *(nn.Conv2d(4, 2, 2, padding="same"), nn.PReLU(2), nn.AdaptiveAvgPool2d(1), nn.Flatten()),
            *(nn.Linear(2, 3), nn.BatchNorm1d(3), nn.Hardtanh()),
        ),
        (2, 6, 7),
    ),
    "signal": lambda: (
        nn.Sequential(
            nn.Conv1d(2, 3, 3, padding=2, dilation=2, padding_mode="reflect"), nn.ReLU6(), nn.AvgPool1d(2)
        ),
        (2, 7),
    ),
}


@pytest.mark.filterwarnings("ignore:Using padding")
@pytest.mark.parametrize("name", MODULES)
def test_modules(name):
    module, shape = MODULES[name]()
    network = intsens.from_torch(trained(module), shape)
    assert all(part.training for part in module.modules())
    x = points(network)
    y = module.double().eval()(torch.from_numpy(x).reshape(-1, *shape))
    expected = (torch.cat(y, 1) if isinstance(y, tuple) else y.flatten(1)).detach().numpy()
    np.testing.assert_allclose(network(x), expected, rtol=0, atol=1e-13)
    assert {p.name: p.values.tolist() for p in network.parameters} == {
        name: tensor.tolist()
        for name, tensor in module.named_parameters()
        if name != "6.weight"  # a slope
    }


def test_the_first_linear_layer_gives_the_shape():
    assert intsens.from_torch(nn.Linear(3, 2)).sizes == (3, 2)
    with pytest.raises(intsens.InputError, match="give input_shape"):
        intsens.from_torch(nn.Conv1d(1, 1, 1))
    with pytest.raises(intsens.InputError, match="check input_shape"):
        intsens.from_torch(nn.Linear(3, 2), (4,))


def test_hooks_count():
    layer = nn.Linear(1, 1)
    layer.register_forward_hook(lambda module, x, y: y * 0 + 7)
    assert intsens.from_torch(layer)([3.0]).tolist() == [7]


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda self, x: F.gelu(x), "'gelu': this function isn't supported"),
        (lambda self, x: x * self.first(x), "product of two variables"),
        (lambda self, x: x if x.sum() > 0 else -x, "'gt'"),
        (lambda self, x: torch.from_numpy(x.numpy()), "'numpy'"),
        (lambda self, x: x.to(torch.float16), "cast of a variable"),
        (lambda self, x: x.double().float(), "cast of a variable"),
        (lambda self, x: x.div(2, rounding_mode="floor"), "rounding_mode"),
        (lambda self, x: F.dropout(x), "random"),
        (lambda self, x: x + torch.randn(4), "isn't a fixed function"),
        (lambda self, x: x[:, :2].relu_().sum() + x, "changed in place"),
    ],
)
def test_refusals(function, message):
    with pytest.raises(intsens.InputError, match=message):
        intsens.from_torch(Custom(function))


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("name", "opset"),
    [*((name, opset) for name in MODULES for opset in (11, 17)), ("residual", None), ("image", None)],
)
def test_exports(tmp_path, name, opset):
    """Both exporters: the TorchScript one, and the default one, which writes its weights beside the model."""
    if opset is None:
        pytest.importorskip("onnxscript")
    module, shape = MODULES[name]()
    older = (
        {"opset_version": opset, "input_names": ["x"], "dynamic_axes": {"x": {0: "batch"}}} if opset else {}
    )
    path = tmp_path / "model.onnx"
    torch.onnx.export(trained(module).eval(), (torch.zeros(1, *shape),), path, dynamo=not opset, **older)
    assert_agrees(intsens.load(path), path)
