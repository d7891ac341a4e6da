"""A cell's whole time loop over a packed batch. Partitions count sequences.

`xs` `[N, G * D]` holds the input projections, and `matrix` `[D, G * D]` is the transposed
recurrent weight. Sequence `r` has the row `offsets[t] + r` at each step `t` where that is less than
`offsets[t + 1]`. Its state starts as zeros, in the scratch rows `us[r]`, `hs[r]` and `cs[r]`.
"""

from nmt.kernels.constants import VECTOR_WIDTH
from nmt.kernels.cpu.gates import gru_forward, lstm_forward
from nmt.kernels.cpu.simd import Array, Partition, broadcast, jit_inline, load, store


@jit_inline
def _project_state(h: Array, matrix: Array, u: Array) -> None:
    """Write `h @ matrix` to `u`. Four partial sums hide the latency of the additions."""
    for j in range(0, len(u), VECTOR_WIDTH):
        a = b = c = d = broadcast(0)
        for k in range(0, len(h), 4):
            a += load(matrix[k], j) * h[k]
            b += load(matrix[k + 1], j) * h[k + 1]
            c += load(matrix[k + 2], j) * h[k + 2]
            d += load(matrix[k + 3], j) * h[k + 3]
        store(u, j, (a + b) + (c + d))


@jit_inline
def run_sequences(
    partition: Partition,
    xs: Array,
    matrix: Array,
    offsets: Array,
    us: Array,
    hs: Array,
    cs: Array,
    ys: Array,
) -> None:
    """Write the hidden states to `ys` `[N, D]`. The cell is a GRU if `cs` is None, else an LSTM."""
    for step in range(len(offsets) - 1):
        start, stop = offsets[step], offsets[step + 1]
        rows = Partition(partition.id, partition.start, min(partition.stop, stop - start))
        for row in range(rows.start, rows.stop):
            _project_state(hs[row], matrix, us[row])
        if cs is None:
            gru_forward(rows, xs[start:stop], us, hs, hs)
        else:
            lstm_forward(rows, xs[start:stop], us, cs, hs, cs)
        for row in range(rows.start, rows.stop):
            for j in range(0, hs.shape[1], VECTOR_WIDTH):
                store(ys[start + row], j, load(hs[row], j))
