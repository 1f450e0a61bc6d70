"""Writes a random model, and a story of calls and edits, as the source of a Python module.

The module has `Model` and `story(model, call)`. `call(mode, times, *inputs)` is to call the model
so many times, with each input given as a shape and a key of LAYOUTS.
"""

import random
import re

import torch
from torch import nn

MOST_ELEMENTS = 40_000

LAYOUTS = {
    "contiguous": lambda x: x.clone(),
    "channels last": lambda x: x.clone(memory_format=torch.channels_last),
    "transposed": lambda x: x.mT.clone(memory_format=torch.contiguous_format).mT,
    "cropped": lambda x: nn.functional.pad(x, (1, 2))[..., 1:-2],
    "stacked images": lambda x: torch.stack(x.unbind(1), 3).permute(0, 3, 1, 2),
}

HEADER = "import torch\nfrom torch import nn\nfrom torch.nn import functional as F\n"

# In all of these, a and b are values, and c is the number of a's channels.
ACTIVATIONS = [
    "F.relu({a})",
    "{a}.relu_()",
    "F.relu({a}, inplace=True)",
    "F.relu6({a})",
    "F.leaky_relu({a}, 0.2)",
    "F.leaky_relu({a}, -0.5)",
    "F.hardtanh({a}, -0.5, 0.25, inplace=True)",
    "{a}.clamp(min=-0.1)",
    "{a}.clamp(0.1, 0.9)",
    "F.silu({a})",
    "F.gelu({a}, approximate='tanh')",
    "F.hardswish({a})",
    "{a}.sigmoid()",
    "{a}.tanh()",
    "F.gelu({a})",
    "F.hardsigmoid({a}, inplace=True)",
    "F.elu({a}, 0.5)",
    "F.softplus({a}, 2)",
    "F.mish({a})",
    "F.prelu({a}, torch.full([{c}], 0.25))",
    "F.glu({a}, 1)",
]
ARITHMETIC = [
    "{a} * self.k",
    "{a} / 3 - 0.5",
    "1 - {a}",
    "{a}.mul_(self.k)",
    "{a} * {a}.mean((2, 3), keepdim=True).sigmoid()",
    "{a} + {a}.mean(1, keepdim=True)",
    "{a}.softmax(1)",
    "{a}.log_softmax(-1)",
    "F.layer_norm({a}, {a}.shape[-1:])",
    "F.dropout({a}, 0.25, self.training)",
    "{a}.relu() if self.flag else {a}",
    "{a}.double().float()",
    "(-{a}.abs()).exp() + {a}.erf()",
    "({a} ** 2 + 1).log() / ({a}.abs() + 1).sqrt()",
    "({a}.abs() + 0.5) ** -0.7",
    "({a}.detach().sigmoid() * 0.5 + 0.25).ceil() * {a}",
    "({a}.detach().sigmoid() * 0.5 + 1.25).floor() * {a}",
    "{a} - {a}.amax(1, keepdim=True)",
    "{a}.sum((0, -1), keepdim=True) / {a}.shape[-1]",
    "{a} * ({a}.var(1, keepdim=True, correction=0) + 1).rsqrt()",
    "F.normalize({a})",
    "F.rms_norm({a}, {a}.shape[-2:], eps=0.01)",
    "F.instance_norm({a}, eps=0.01)",
    "{a} + torch.arange({a}.shape[-1]).cos()",
]
JOINS = [
    "{a} + {b}",
    "F.relu({b} + {a})",
    "{a}.add_({b})",
    "{b}.add_({a})",
    "torch.add({a}, {b}, alpha=-0.5)",
    "{a} - {b}",
    "{a} * {b}.tanh()",
    "{a}.mean((2, 3), keepdim=True) + {b}",
    "torch.cat([{a}, {b}], 1)",
    "torch.cat([{b}, {a}, {b}], -3)",
    "torch.cat([{a}, {b}], 3)",
    "torch.stack([{a}, {b}], 2).flatten(1, 2)",
    "torch.maximum({a}, {b})",
    "{a}.minimum({b})",
    "{a} / ({b}.abs() + 1)",
    "{a} @ {b}.mT / 4",
    "F.scaled_dot_product_attention({a}, {b}, {b})",
    "F.scaled_dot_product_attention({a}, {b}, {a}, is_causal=True)",
    "F.scaled_dot_product_attention({a}, {a}, {b}, {b}[..., :1].mT)",
    "F.conv2d({a}, {b}[:, :, :2, :2]) / 4",
]
POOLS = [
    "F.max_pool2d({a}, 2)",
    "F.max_pool2d({a}, 3, 2, 1, ceil_mode=True)",
    "F.max_pool2d({a}, 3, 1, 1)",
    "F.max_pool2d({a}, 3, 1, 1, dilation=2)",  # PyTorch crashes on a window of padding alone
    "F.avg_pool2d({a}, 3, 1, 1)",
    "F.avg_pool2d({a}, 3, 2, 1, ceil_mode=True, count_include_pad=False)",
    "F.avg_pool2d({a}, 2, divisor_override=3)",
    "F.adaptive_avg_pool2d({a}, 1)",
    "F.adaptive_avg_pool2d({a}, (3, 2))",
    "F.interpolate({a}, scale_factor=2)",
    "F.interpolate({a}, scale_factor=0.7, mode='nearest-exact')",
    "F.interpolate({a}, (7, 5), mode='bilinear')",
    "F.interpolate({a}, scale_factor=1.5, mode='bilinear', align_corners=True)",
    "F.pad({a}, (0, 1, 2, 0))",
    "F.pad({a}, (1, -1), value=0.5)",
    "F.pad({a}, (2, 1, 0, 1), 'reflect')",
    "F.max_pool1d({a}.flatten(2), 3, 2)[:, :, None]",
    "F.avg_pool3d({a}[:, None], (1, 2, 3))[:, 0]",
    "F.adaptive_max_pool2d({a}, 1)",
]
VIEWS = [
    "{a}.flatten(1)",
    "{a}.mean((2, 3))",
    "{a}.transpose(2, 3)",
    "{a}.chunk(2, 1)[-1]",
    "{a}[:, :, 1:]",
    "{a}[..., ::2]",
    "{a}[:1]",
    "{a}.view_as({a})",
    "{a}.reshape(-1, {c}, 1, {a}.shape[3])",
    "{a}[:, :, None, None]",
    "{a}.contiguous()",
    "{a}.contiguous(memory_format=torch.channels_last)",
    "{a}.clone()",
    "{a}.detach()",
    "{a}.split([1, {c} - 1], 1)[1]",
    "{a}.unbind(0)[-1][None]",
    "{a}[:, :1].expand(-1, 3, -1, -1)",
    "{a}.repeat(1, 2, 1, 1)",
    "{a}.roll((1, -2), (2, 3))",
    "{a}.flip(1, 3)",
    "F.pixel_shuffle({a}, 2)",
    "F.pixel_unshuffle({a}[:, :, :4, :4], 2)",
    "F.channel_shuffle({a}, 2)",
]
EDITS = [
    "model.k += 0.5",
    "model.flag = not model.flag",
    "[m.to(memory_format=torch.channels_last) for m in model.children() if '3d' not in repr(m)]",
    "model.{layer}.requires_grad_(False)",
    "model.{layer}.train(not model.{layer}.training)",
    "model.{layer}.register_forward_hook(lambda layer, inputs, y: y * 0.5)",
    "model.{tensor}.data[0].mul_(0.25)",
    "model.{tensor}.data[-1:].add_(0.5)",
    "model.{tensor}.detach().numpy()[-1] *= 2",
    "model.{tensor}.data = model.{tensor}.data.flip(0)",
    "model.load_state_dict({{'{tensor}': model.{tensor}.detach() * 1.5}}, strict=False)",
]
TRAINING_STEP = (
    "nn.utils.clip_grad_norm_(model.parameters(), 1)",
    "torch.optim.SGD(model.parameters(), lr=0.1, fused=True).step()",
)


class Writer:
    """Runs each line as it writes it, and keeps those that work on the first inputs."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.pick = self.random.choice
        self.model, self.members, self.lines = nn.Module(), [], []
        self.scope = {"self": self.model}
        exec(HEADER, self.scope)
        self.inputs = ["x", "y"][: self.pick([1, 1, 2])]
        self.shape = self.pick([1, 1, 2, 3]), self.pick([1, 3, 4, 8, 16]), *self.image_size()
        self.values = {name: torch.randn(self.shape) for name in self.inputs}
        self.member("1.5", "k")
        self.member("True", "flag")

    def chance(self, probability):
        return self.random.random() < probability

    def image_size(self):
        return self.random.choices(range(5, self.pick([10, 10, 25])), k=2)

    def member(self, source, name=None):
        name = name or f"m{len(self.members)}"
        self.members.append(f"self.{name} = {source}")
        exec(self.members[-1], self.scope)
        return f"self.{name}"

    def convolution(self, channels):
        outputs, kernel = self.pick([channels, channels, 1, 5, 8, 16]), self.pick([1, 3, 3, 3, 5])
        groups = self.pick([g for g in (1, 1, 1, 2, channels) if channels % g == outputs % g == 0])
        kind, options = self.pick(
            [("Conv2d", f"{kernel}, padding={kernel // 2}")] * 8
            + [
                ("Conv2d", f"{kernel}, stride=2, padding={kernel // 2}"),
                ("Conv2d", f"{kernel}, padding='same', dilation=2"),
                ("Conv2d", "(1, 3), stride=(2, 1)"),
                ("Conv2d", "3, padding=1, padding_mode='replicate'"),
                ("ConvTranspose2d", "2, stride=2"),
                ("ConvTranspose2d", "3, stride=2, padding=1, output_padding=1"),
            ]
        )
        options += f", groups={groups}, bias={self.chance(0.6)}"
        return self.member(f"nn.{kind}({channels}, {outputs}, {options})") + "({a})"

    def convolution_of_another_rank(self, channels):
        kind = self.pick(["Conv", "ConvTranspose"])
        options = (
            f"{self.pick([1, 2, 3])}, stride={self.pick([1, 1, 2])}, padding={self.pick([0, 1])}"
        )
        if self.chance(0.5):
            return (
                self.member(f"nn.{kind}1d({channels}, 8, {options})")
                + "({a}.flatten(2))[..., None]"
            )
        return self.member(f"nn.{kind}3d(1, 2, {options})") + "({a}[:, None]).flatten(1, 2)"

    def norm(self, channels):
        options = self.pick(["", "", ", eps=0.1, momentum=0.5", ", affine=False"])
        kinds = [f"BatchNorm2d({channels}{options})"] * 6 + [f"GroupNorm(1, {channels})"]
        kinds.append(f"BatchNorm2d({channels}, track_running_stats=False)")
        return self.member(f"nn.{self.pick(kinds)}") + "({a})"

    def linear(self, channels):
        outputs = self.pick([channels, 7])
        layer = self.member(f"nn.Linear({channels}, {outputs}, bias={self.chance(0.7)})")
        if self.chance(0.3):
            layer = f"{layer}({self.member(f'nn.LayerNorm({channels})')}(%s))"
        else:
            layer += "(%s)"
        pooled = layer % "F.adaptive_avg_pool2d({a}, 1).flatten(1)"
        return self.pick([pooled, layer % "{a}.movedim(1, -1)" + ".movedim(-1, 1)"])

    def constant(self, channels):
        shape = self.pick([(channels, 1, 1), (1, channels, 1, 1), (1,), (2, 1, 1, 1)])
        tensor = self.member(f"nn.{self.pick(['Parameter', 'Buffer'])}(torch.randn({shape}))")
        return f"{{a}} {self.pick('*+-')} {tensor}"

    def shared_layer(self, _):
        return f"self.{self.pick([*dict(self.model.named_children())])}({{a}})"

    def value(self):
        """Mostly the latest, which makes the chains that Heddle fuses."""
        names = list(self.values)
        return names[-1] if self.chance(0.75) else self.pick(names)

    def partner(self, a):
        """Mostly another value of the same size."""
        size = self.values[a].shape[2:]
        fitting = [b for b, value in self.values.items() if b != a and value.shape[2:] == size]
        return self.pick(fitting if fitting and self.chance(0.8) else list(self.values))

    def add(self, kind):
        """Whether a line of that kind fitted."""
        a, members = self.value(), len(self.members)
        b, channels = self.partner(a), self.values[a].shape[1]
        template = kind(channels) if callable(kind) else self.pick(kind)
        expression = template.format(a=a, b=b, c=channels)
        try:
            value = eval(expression, self.scope | self.values)
        except (RuntimeError, ValueError, IndexError, NotImplementedError):
            value = torch.empty(0)
        if not (0 < value.numel() <= MOST_ELEMENTS and value.dim() in (2, 4)):
            for line in self.members[members:]:
                exec(f"del {line.split()[0]}", self.scope)
            del self.members[members:]
            return False
        name = f"v{len(self.lines)}"
        self.values[name] = value
        self.lines.append(f"{name} = {expression}")
        return True

    def forward(self):
        kinds = [self.convolution, self.norm, self.linear, self.constant, self.shared_layer]
        kinds += self.convolution_of_another_rank, ACTIVATIONS, ARITHMETIC, JOINS, POOLS, VIEWS
        if self.chance(0.15):
            self.add(["{a}.mul_(0.5)", "{a}.relu_()"])
        while not self.add(self.convolution):
            pass
        length = self.random.randint(3, 14)
        while len(self.lines) < length:
            self.add(*self.random.choices(kinds, [6, 4, 1, 2, 2, 1, 5, 4, 6, 3, 4]))
        # Values that nothing uses are mostly returned, so that little of the model is dead.
        used = {word for line in self.lines for word in re.findall(r"\w+", line)[1:]}
        *earlier, last = self.values
        results = [name for name in earlier if self.chance(0.08 if name in used else 0.9)]
        return [*self.lines, f"return {', '.join([last, *results])}"]

    def call(self, mode, times, shape):
        layouts = ["contiguous", "contiguous", "channels last", *LAYOUTS]
        inputs = ", ".join(repr((shape, self.pick(layouts))) for _ in self.inputs)
        return f"call({mode!r}, {times}, {inputs})"

    def edit(self):
        layers = [name for name, _ in self.model.named_children()]
        tensors = [name for name, t in self.model.state_dict().items() if t.is_floating_point()]
        return self.pick(EDITS).format(layer=self.pick(layers), tensor=self.pick(tensors))

    def story(self, repeats):
        usual = self.call(self.pick(["no_grad", "no_grad", "inference_mode"]), 2, self.shape)
        lines = ["model.eval()", usual]
        for event in self.random.choices(["edit", "size", "train", "mode"], [4, 2, 2, 1], k=3):
            if event == "edit":
                lines += self.edit(), usual
            elif event == "size":
                shape = self.pick([1, 2, self.shape[0]]), self.shape[1], *self.image_size()
                lines.append(self.call("no_grad", repeats, shape))
            elif event == "train":
                lines += f"model.train({self.chance(0.8)})", self.call("enable_grad", 2, self.shape)
                lines += *TRAINING_STEP, "model.eval()", usual
            else:
                lines += "model.train()", usual, "model.eval()", usual
        if self.chance(0.15):
            lines.append(self.call("no_grad", 1, (1, self.shape[1] + 1, 5, 5)))
        return lines


def source_of(seed, repeats):
    """A new size is called `repeats` times."""

    def body(lines, depth):
        return "".join(f"{'    ' * depth}{line}\n" for line in lines)

    writer = Writer(seed)
    with torch.no_grad():
        forward = writer.forward()
    return (
        f"{HEADER}\n\nclass Model(nn.Module):\n"
        f"    def __init__(self):\n{body(['super().__init__()', *writer.members], 2)}\n"
        f"    def forward(self, {', '.join(writer.inputs)}):\n{body(forward, 2)}\n\n"
        f"def story(model, call):\n{body(writer.story(repeats), 1)}"
    )
