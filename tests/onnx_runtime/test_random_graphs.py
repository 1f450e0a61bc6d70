"""Random graphs, with nodes that Heddle lacks among them, against ONNX Runtime's CPU provider.

HEDDLE_TEST_MODELS runs more of them, and HEDDLE_TEST_SEED repeats one.
"""

import os

import numpy as np
import pytest

from onnx_graphs import Graph, assert_close, heddle_session, left_out, plain_session

SEEDS = range(int(os.environ.get("HEDDLE_TEST_MODELS", 60)))
if "HEDDLE_TEST_SEED" in os.environ:
    SEEDS = [int(os.environ["HEDDLE_TEST_SEED"])]

ACTIVATIONS = "Relu", "LeakyRelu", "Sigmoid", "Tanh", "HardSigmoid", "Elu", "Softplus", "Erf", "Abs"


class Draw:
    """Each step makes an image from an image, and gives its name and its channels. No step needs to
    know the spatial sizes, so one graph serves several."""

    def __init__(self, seed):
        self.random = np.random.default_rng(seed)
        self.axes = self.pick(1, 2, 2, 2, 3)
        self.g = Graph(self.pick(13, 17))
        self.channels = self.pick(1, 3, 8, 17)
        x = self.g.input("x", ["batch", self.channels, *"dhw"[-self.axes :]])
        images = [(x, self.channels)]
        for _ in range(self.random.integers(2, 9)):
            images.append(self.step(*images[-self.pick(1, 1, 1, len(images))]))
        self.model = self.g.model(*dict.fromkeys([images[-1][0], self.pick(*images[1:])[0]]))

    def pick(self, *choices):
        return choices[self.random.integers(len(choices))]

    def each_axis(self, *choices):
        return [self.pick(*choices) for _ in range(self.axes)]

    def weights(self, *shape):
        return self.random.standard_normal(shape) / np.sqrt(np.prod(shape[1:]))

    def per_channel(self, channels):
        return self.weights(channels).reshape(-1, *[1] * self.axes)

    def feeds(self):
        sizes = self.random.integers(3, 9 if self.axes == 3 else 20, self.axes)
        shape = self.pick(1, 2), self.channels, *sizes
        return {"x": self.random.standard_normal(shape, np.float32)}

    def step(self, x, channels):
        steps = [
            self.conv,
            self.conv,
            self.transposed,
            self.pool,
            self.resize,
            self.pad,
            self.split,
        ]
        steps += [self.activate, self.affine, self.branch, self.branch, self.gate, self.tokens]
        return self.pick(*steps, self.norm, self.foreign)(x, channels)

    def conv(self, x, channels, strides=(1, 1, 2), outputs=None):
        groups = 1 if outputs else self.pick(1, 1, channels)
        outputs = outputs or (self.pick(1, 5, 16, 24) if groups == 1 else channels)
        kernel, dilations = self.each_axis(1, 3, 3, 5), self.each_axis(1, 1, 1, 2)
        pads = [size // 2 * dilation for size, dilation in zip(kernel, dilations, strict=True)]
        operands = [self.weights(outputs, channels // groups, *kernel), self.weights(outputs)]
        window = {"pads": pads * 2, "dilations": dilations, "strides": self.each_axis(*strides)}
        return self.g.Conv(x, *operands[: self.pick(1, 2)], group=groups, **window), outputs

    def transposed(self, x, channels):
        weight, strides = self.weights(channels, 6, *self.each_axis(3, 4)), self.each_axis(1, 2)
        extra = [self.pick(0, stride - 1) for stride in strides]
        window = {"strides": strides, "output_padding": extra, "pads": self.each_axis(0, 1) * 2}
        return self.g.ConvTranspose(x, weight, **window), 6

    def pool(self, x, channels):
        window = {"kernel_shape": [3] * self.axes, "strides": self.each_axis(1, 2)}
        window |= self.pick({"pads": [1] * 2 * self.axes}, {"auto_pad": "SAME_UPPER"})
        if self.pick(True, False):
            return self.g.MaxPool(x, **window), channels
        return self.g.AveragePool(x, count_include_pad=self.pick(0, 1), **window), channels

    def resize(self, x, channels):
        mode = self.pick("nearest", "linear") if self.axes > 1 else "nearest"
        rule = self.pick("half_pixel", "asymmetric", "align_corners", "pytorch_half_pixel")
        rounding = self.pick("floor", "ceil", "round_prefer_floor", "round_prefer_ceil")
        scales = [1.0, 1.0, *self.each_axis(1.0, 1.5, 2.0)]
        settings = {"coordinate_transformation_mode": rule, "nearest_mode": rounding}
        return self.g.Resize(x, "", scales, mode=mode, **settings), channels

    def pad(self, x, channels):
        amounts = [0, 0, *self.each_axis(0, 1, 2), 0, 0, *self.each_axis(0, 1)]
        return self.g.Pad(x, amounts, mode=self.pick("constant", "edge")), channels

    def split(self, x, channels):
        if channels == 1 or self.pick(True, False):
            return self.g.Slice(x, [-1], [-(2**62)], [self.pick(1, -1)], [-1]), channels
        first, rest = self.g.Split(x, [1, channels - 1], axis=1, outputs=2)
        return self.g.Concat(self.activate(rest, 0)[0], first, axis=1), channels

    def activate(self, x, channels):
        return getattr(self.g, self.pick(*ACTIVATIONS))(x), channels

    def affine(self, x, channels):
        operator = getattr(self.g, self.pick("Add", "Sub", "Mul", "Max"))
        operands = x, self.pick(self.per_channel(channels), 0.75)
        return operator(*operands[:: self.pick(1, -1)]), channels

    def branch(self, x, channels):
        side, _ = self.conv(x, channels, strides=[1], outputs=channels)
        side, _ = self.pick(self.activate, self.affine, self.foreign)(side, channels)
        if self.pick(True, False):
            return self.g.Concat(x, side, axis=1), 2 * channels
        return getattr(self.g, self.pick("Add", "Sub", "Mul"))(x, side), channels

    def gate(self, x, channels):
        weight = self.weights(channels, channels, *[1] * self.axes)
        gate = self.g.Sigmoid(self.g.Conv(self.g.GlobalAveragePool(x), weight))
        return self.g.Mul(x, gate), channels

    def tokens(self, x, channels):
        """The pixels as rows of a matrix, and back by sizes that may come from ONNX Runtime."""
        g = self.g
        rows = g.Transpose(g.Reshape(x, [0, 0, -1]), perm=[0, 2, 1])
        rows = g.Add(g.MatMul(rows, self.weights(7, channels).T), self.weights(7))
        rows = g.Softmax(rows, axis=self.pick(1, 2))
        sizes = g.Shape(x)
        if self.pick(True, False):
            sizes = g.ReduceProd(g.Unsqueeze(sizes, [0]), axes=[0], keepdims=0)
        batch = g.Unsqueeze(g.Gather(sizes, 0), [0])
        spatial = [g.Gather(sizes, [2 + axis]) for axis in range(self.axes)]
        return g.Reshape(
            g.Transpose(rows, perm=[0, 2, 1]), g.Concat(batch, [7], *spatial, axis=0)
        ), 7

    def norm(self, x, channels):
        scale, bias, mean = self.weights(channels), self.weights(channels), self.weights(channels)
        if self.pick(True, False):
            return self.g.InstanceNormalization(x, scale, bias, epsilon=0.1), channels
        return self.g.BatchNormalization(x, scale, bias, mean, 1 + mean**2), channels

    def foreign(self, x, channels):
        return self.g.Sin(x), channels


@pytest.mark.parametrize("seed", SEEDS)
def test_a_random_graph(seed):
    draw = Draw(seed)
    session = heddle_session(draw.model, optimize=draw.pick(True, False), small_regions=True)
    plain = plain_session(draw.model, optimize=False)
    for _ in range(2):
        feeds = draw.feeds()
        assert_close(session.run(None, feeds), plain.run(None, feeds))
    left = {node.operation for node in left_out(session) if "nothing reads" not in node.note}
    assert left <= {"Sin", "ReduceProd", "Gather", "Unsqueeze", "Concat"}  # of sizes after that
