"""A 3x3 convolution with a fused ReLU, and why it runs as it does."""

import numpy as np

import heddle

weight = np.full((64, 64, 3, 3), 0.5, np.float32)
conv = heddle.Conv2d(weight, padding=1, post_ops=["relu"])

# Shapes are (N, C, H, W). Keeping the channels last in memory is faster.
x = np.ones((1, 56, 56, 64), np.float32).transpose(0, 3, 1, 2)
y = conv(x)

print(conv.explain(x))
print(f"The result has the shape {y.shape}, and {y[0, 0, 0, 0]:.1f} in the corner")
