"""Attention, and the fast paths of nn.MultiheadAttention and nn.TransformerEncoderLayer."""

from typing import Any

import torch
from torch import Tensor, fx

from heddle.torch._bfloat16 import DTYPES
from heddle.torch._nodes import value_of
from heddle.torch._readers.layers import row_norm
from heddle.torch._readers.terms import (
    Derived,
    Op,
    Term,
    activation,
    check_tensor,
    converted,
    number,
    reads,
    reshaped,
    shape_of,
    sliced,
    tensor,
)
from heddle.torch._reasons import require
from heddle.torch._sizes import is_constant


@reads("scaled_dot_product_attention")
def _attention(
    y: Tensor,
    query: Any,
    key: Any,
    value: Any,
    attn_mask: Any = None,
    dropout_p: float = 0,
    is_causal: bool = False,
    *,
    scale: float | None = None,
    enable_gqa: bool = False,
) -> Term:
    require(not number(dropout_p), "it has dropout")
    require(type(is_causal) is bool and not (is_causal and attn_mask), "it has two masks")
    require(scale is None or abs(number(scale)) > 1e-30, "its scale is 0")
    if attn_mask:
        check_tensor(mask := value_of(attn_mask), (*DTYPES, torch.bool))
        if mask.dtype is torch.float32 and torch.is_autocast_enabled("cpu"):
            attn_mask = converted(attn_mask, torch.bfloat16)  # the least float32 becomes -Inf
    operands = *map(tensor, (query, key, value)), attn_mask
    settings = {"scale": float(scale or 0), "causal": is_causal, "empty_rows_are_zero": True}
    return Op("attention", *operands, **settings)


@reads("_scaled_dot_product_flash_attention_for_cpu")
def _flash_attention(
    y: Any,
    query: Any,
    key: Any,
    value: Any,
    dropout_p: float = 0,
    is_causal: bool = False,
    *,
    attn_mask: Any = None,
    scale: float | None = None,
) -> list[Term | None]:
    return [_attention(y, query, key, value, attn_mask, dropout_p, is_causal, scale=scale), None]


def _third(parameter: fx.Node, index: int) -> Derived:
    require(is_constant(parameter), "its weights depend on the model's input")
    return Derived(lambda whole: whole.chunk(3)[index], (parameter,))


def _heads(shape: list[Any], inputs: list[Term], count: int, *parameters: Any) -> Term:
    """`inputs` are the query, the key and the value, all of that shape."""
    weight, bias, last_weight, last_bias = map(tensor, parameters)
    batch, length, width = shape
    if inputs[0] is inputs[1] is inputs[2]:
        whole = Op("linear", inputs[0], weight, bias)
        parts = [sliced(whole, 2, i * width, (i + 1) * width) for i in range(3)]
    else:
        parts = [Op("linear", x, _third(weight, i), _third(bias, i)) for i, x in enumerate(inputs)]
    swap = [0, 2, 1, 3]
    heads = [Op("permute", reshaped(x, [batch, length, count, -1]), axes=swap) for x in parts]
    attended = Op("permute", Op("attention", *heads, empty_rows_are_zero=False), axes=swap)
    return Op("linear", reshaped(attended, shape), last_weight, last_bias)


@reads("_native_multi_head_attention")
def _multi_head_attention(
    y: Any,
    query: Any,
    key: Any,
    value: Any,
    embed_dim: int,
    num_head: int,
    qkv_weight: Any,
    qkv_bias: Any,
    proj_weight: Any,
    proj_bias: Any,
    mask: Any = None,
    need_weights: bool = True,
    average_attn_weights: bool = True,
    mask_type: int | None = None,
) -> list[Term | None]:
    require(mask is None, "it has a mask")
    shape, *others = (shape_of(tensor(x, 3)) for x in (query, key, value))
    require(others == [shape, shape] and shape[2] == embed_dim, "its inputs differ in shape")
    parameters = qkv_weight, qkv_bias, proj_weight, proj_bias
    return [_heads(shape, [query, key, value], num_head, *parameters), None]


@reads("_transformer_encoder_layer_fwd")
def _encoder_layer(
    y: Tensor,
    src: Any,
    embed_dim: int,
    num_heads: int,
    qkv_weight: Any,
    qkv_bias: Any,
    proj_weight: Any,
    proj_bias: Any,
    use_gelu: bool,
    norm_first: bool,
    eps: float,
    norm_weight_1: Any,
    norm_bias_1: Any,
    norm_weight_2: Any,
    norm_bias_2: Any,
    ffn_weight_1: Any,
    ffn_bias_1: Any,
    ffn_weight_2: Any,
    ffn_bias_2: Any,
    mask: Any = None,
    mask_type: int | None = None,
) -> Term:
    require(mask is None, "it has a mask")
    require(shape_of(tensor(src, 3))[2] == embed_dim, "its input has another width")

    def attend(x: Term) -> Term:
        parameters = qkv_weight, qkv_bias, proj_weight, proj_bias
        return _heads(shape_of(src), [x] * 3, num_heads, *parameters)

    def feed_forward(x: Term) -> Term:
        hidden = Op("linear", x, tensor(ffn_weight_1), tensor(ffn_bias_1))
        hidden = activation(hidden, "gelu" if use_gelu else "relu")
        return Op("linear", hidden, tensor(ffn_weight_2), tensor(ffn_bias_2))

    def residual(x: Term, block: Any, *norm: Any) -> Term:
        if norm_first:
            return Op("add", block(row_norm("layer_norm", x, [embed_dim], eps, *norm)), x)
        return row_norm("layer_norm", Op("add", block(x), x), [embed_dim], eps, *norm)

    attended = residual(src, attend, norm_weight_1, norm_bias_1)
    return residual(attended, feed_forward, norm_weight_2, norm_bias_2)
