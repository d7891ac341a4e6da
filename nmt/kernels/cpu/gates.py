"""Gates. `x` and `u` are a row's input and recurrent projections, concatenated by gate."""

from nmt.kernels.constants import VECTOR_WIDTH
from nmt.kernels.cpu.simd import Array, Partition, Vector, jit_inline, load, sigmoid, store, tanh


@jit_inline
def _compute_gru_gates(x: Array, u: Array, j: int, size: int) -> tuple[Vector, Vector, Vector]:
    reset = sigmoid(load(x, j) + load(u, j))
    update = sigmoid(load(x, size + j) + load(u, size + j))
    return reset, update, tanh(load(x, 2 * size + j) + reset * load(u, 2 * size + j))


@jit_inline
def gru_forward(partition: Partition, xs: Array, us: Array, hs: Array, new_hs: Array) -> None:
    size = hs.shape[1]
    for row in range(partition.start, partition.stop):
        x, u, h, new_h = xs[row], us[row], hs[row], new_hs[row]
        for j in range(0, size, VECTOR_WIDTH):
            _, update, candidate = _compute_gru_gates(x, u, j, size)
            store(new_h, j, candidate + update * (load(h, j) - candidate))


@jit_inline
def gru_backward(
    partition: Partition,
    xs: Array,
    us: Array,
    hs: Array,
    d_outs: Array,
    d_xs: Array,
    d_us: Array,
    d_hs: Array,
) -> None:
    size = hs.shape[1]
    for row in range(partition.start, partition.stop):
        x, u, h, d_x, d_u, d_h = xs[row], us[row], hs[row], d_xs[row], d_us[row], d_hs[row]
        for j in range(0, size, VECTOR_WIDTH):
            reset, update, candidate = _compute_gru_gates(x, u, j, size)
            d_out = load(d_outs[row], j)
            d_candidate = d_out * (1 - update) * (1 - candidate * candidate)
            d_update = d_out * (load(h, j) - candidate) * update * (1 - update)
            d_reset = d_candidate * load(u, 2 * size + j) * reset * (1 - reset)
            store(d_x, j, d_reset)
            store(d_u, j, d_reset)
            store(d_x, size + j, d_update)
            store(d_u, size + j, d_update)
            store(d_x, 2 * size + j, d_candidate)
            store(d_u, 2 * size + j, d_candidate * reset)
            store(d_h, j, d_out * update)


@jit_inline
def _compute_lstm_gates(
    x: Array, u: Array, j: int, size: int
) -> tuple[Vector, Vector, Vector, Vector]:
    input_gate = sigmoid(load(x, j) + load(u, j))
    forget_gate = sigmoid(load(x, size + j) + load(u, size + j))
    candidate = tanh(load(x, 2 * size + j) + load(u, 2 * size + j))
    return (
        input_gate,
        forget_gate,
        candidate,
        sigmoid(load(x, 3 * size + j) + load(u, 3 * size + j)),
    )


@jit_inline
def lstm_forward(
    partition: Partition, xs: Array, us: Array, cs: Array, new_hs: Array, new_cs: Array
) -> None:
    size = cs.shape[1]
    for row in range(partition.start, partition.stop):
        x, u, c, new_h, new_c = xs[row], us[row], cs[row], new_hs[row], new_cs[row]
        for j in range(0, size, VECTOR_WIDTH):
            input_gate, forget_gate, candidate, output_gate = _compute_lstm_gates(x, u, j, size)
            cell = forget_gate * load(c, j) + input_gate * candidate
            store(new_c, j, cell)
            store(new_h, j, output_gate * tanh(cell))


@jit_inline
def lstm_backward(
    partition: Partition,
    xs: Array,
    us: Array,
    cs: Array,
    d_new_hs: Array,
    d_new_cs: Array,
    d_gates: Array,
    d_cs: Array,
) -> None:
    size = cs.shape[1]
    for row in range(partition.start, partition.stop):
        x, u, d_gate = xs[row], us[row], d_gates[row]
        for j in range(0, size, VECTOR_WIDTH):
            input_gate, forget_gate, candidate, output_gate = _compute_lstm_gates(x, u, j, size)
            previous_cell, d_h = load(cs[row], j), load(d_new_hs[row], j)
            tanh_cell = tanh(forget_gate * previous_cell + input_gate * candidate)
            d_cell = load(d_new_cs[row], j) + d_h * output_gate * (1 - tanh_cell * tanh_cell)
            store(d_gate, j, d_cell * candidate * input_gate * (1 - input_gate))
            store(d_gate, size + j, d_cell * previous_cell * forget_gate * (1 - forget_gate))
            store(d_gate, 2 * size + j, d_cell * input_gate * (1 - candidate * candidate))
            store(d_gate, 3 * size + j, d_h * tanh_cell * output_gate * (1 - output_gate))
            store(d_cs[row], j, d_cell * forget_gate)


@jit_inline
def tanh_forward(partition: Partition, xs: Array, ys: Array) -> None:
    for row in range(partition.start, partition.stop):
        for j in range(0, xs.shape[1], VECTOR_WIDTH):
            store(ys[row], j, tanh(load(xs[row], j)))
