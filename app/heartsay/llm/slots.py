"""Rewrites a decoder graph so that one pass reads for several conversations, each with a cache of its own.

Their new tokens go through the weights side by side, as one row. Only attention takes them apart, with one node for
each slot. A pass over the weights costs much the same for four tokens as for one.
"""

from collections.abc import Iterable

import numpy as np
import onnx
from onnx import TensorProto, helper

SCORED = "scored_rows"
"""The input that says which of a pass's tokens to give logits for."""
TOKENS = "token_count"
# Of the inputs of GroupQueryAttention.
_QKV, _PAST, _LENGTHS = slice(0, 3), slice(3, 5), slice(5, 7)


def of_slot(name: str, slot: int) -> str:
    """The name of a tensor's copy for one slot."""
    return f"{name}@{slot}"


def rewrite(graph: onnx.GraphProto, slots: int) -> None:
    """Each slot gets its own caches, and the inputs `rows`, `last` and `length`: its tokens, and where they end."""
    _choose_rows(graph)
    graph.initializer.extend(
        onnx.numpy_helper.from_array(np.array([value], np.int64), name)
        for name, value in (("slots_start", 0), ("slots_axis", 1))
    )
    nodes, caches = [], set()
    for node in graph.node:
        if node.op_type == "GroupQueryAttention":
            caches |= {*node.input[_PAST], *node.output[1:3]}
            nodes += _attention(node, slots)
        else:
            nodes.append(node)
    value = helper.make_tensor_value_info
    inputs = [value(TOKENS, TensorProto.INT64, [1]), value(SCORED, TensorProto.INT64, [SCORED])]
    for slot in range(slots):
        inputs.append(value(of_slot("rows", slot), TensorProto.INT64, [of_slot("rows", slot)]))
        inputs.append(value(of_slot("last", slot), TensorProto.INT32, [1]))
        inputs.append(value(of_slot("length", slot), TensorProto.INT32, []))
    read = {name for node in nodes for name in node.input}
    inputs = [each for each in (*_for_slots(graph.input, caches, slots), *inputs) if each.name in read]
    outputs = _for_slots(graph.output, caches, slots)
    graph.CopyFrom(helper.make_graph(nodes, graph.name, inputs, outputs, graph.initializer))


def _choose_rows(graph: onnx.GraphProto) -> None:
    """Where a graph scores only its last position, let each pass say which to score. Any other scores them all."""
    gather = next((node for node in graph.node if node.name.startswith("/lm_head/prune/Gather")), None)
    for node in graph.node:
        if node.name == "scored" or (gather and gather.output[0] in node.input):
            hidden = (gather or node).input[0]
            node.CopyFrom(helper.make_node("Gather", [hidden, SCORED], node.output, axis=1))
            return


def _attention(node: onnx.NodeProto, slots: int) -> list[onnx.NodeProto]:
    """Idle slots come last and read one token into a scrap of a cache, so their part of the result is cut off."""
    nodes, out = [], node.output[0]
    for slot in range(slots):
        own = onnx.NodeProto()
        own.CopyFrom(node)
        own.name = of_slot(out, slot)
        for at, name in enumerate(node.input[_QKV]):
            if name:
                own.input[at] = f"{own.name}.{at}"
                nodes.append(helper.make_node("Gather", [name, of_slot("rows", slot)], [own.input[at]], axis=1))
        own.input[_PAST] = [of_slot(name, slot) for name in node.input[_PAST]]
        own.input[_LENGTHS] = [of_slot("last", slot), of_slot("length", slot)]
        own.output[:] = [name and of_slot(name, slot) for name in node.output]
        nodes.append(own)
    joined = helper.make_node("Concat", [of_slot(out, slot) for slot in range(slots)], [f"{out}.all"], axis=1)
    return [*nodes, joined, helper.make_node("Slice", [f"{out}.all", "slots_start", TOKENS, "slots_axis"], [out])]


def _for_slots(values: Iterable[onnx.ValueInfoProto], caches: set[str], slots: int) -> list[onnx.ValueInfoProto]:
    """Without their shapes, by which the runtime would take the slots' caches to be of one size."""
    return [
        helper.make_tensor_value_info(name, each.type.tensor_type.elem_type, None)
        for each in values
        for name in ([of_slot(each.name, slot) for slot in range(slots)] if each.name in caches else [each.name])
    ]
