"""The package on a real NVIDIA GPU, with the streams and allocators of PyTorch, JAX and CuPy."""

import os
import tempfile
import unittest
from pathlib import Path

import cupy
import laneflow
import numpy as np
import torch
from torch.testing import assert_close

os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
import jax  # noqa: E402
import jax.numpy as jnp  # noqa: E402

ROOT = Path(__file__).parents[2]
TARGET = "sm_90a" if torch.cuda.get_device_capability() == (9, 0) else "sm_80"
SIZE = 1 << 20
twice = laneflow.compile("""func.func @twice(%x: tensor<?xf32>) -> tensor<?xf32> {
  %y = arith.addf %x, %x : tensor<?xf32>
  return %y : tensor<?xf32>
}""", TARGET).twice


def hold_up(stream):
    """What follows on the stream runs long after the host has gone on."""
    with torch.cuda.stream(stream):
        torch.cuda._sleep(200_000_000)


def fill(value):
    return torch.full((SIZE,), float(value), device="cuda")


class OnGpu(unittest.TestCase):
    def setUp(self):
        # Loading a kernel waits for the device, which would hide a race.
        (twice(fill(0)) + 0).sum().item()
        torch.cuda.empty_cache()

    def test_the_mlp_in_each_library(self):
        torch.manual_seed(0)
        layers = torch.nn.Sequential(torch.nn.Linear(128, 256), torch.nn.GELU(), torch.nn.Linear(256, 64)).half()
        arrays = [each.detach().numpy() for each in (torch.randn(64, 128).half(), *layers.parameters())]
        expected = layers(torch.from_numpy(arrays[0])).detach()
        mlp = laneflow.compile(ROOT / "examples/mlp.mlir", TARGET)
        for convert in (np.asarray, lambda each: torch.from_numpy(each).cuda(), jnp.asarray, cupy.asarray):
            result = mlp.main(*map(convert, arrays))
            self.assertIs(type(result), type(convert(arrays[0])))
            np.testing.assert_allclose(result.tolist(), expected, atol=2e-3, rtol=2e-3)

    def test_record_stream_keeps_a_result(self):
        side, x = torch.cuda.Stream(), fill(1)
        y = twice(x)
        side.wait_stream(torch.cuda.current_stream())
        hold_up(side)
        with torch.cuda.stream(side):
            read = y + 0
        y.record_stream(side)
        del y
        others = [fill(9) for _ in range(4)]
        torch.cuda.synchronize()
        assert_close((read, others[0]), (fill(2), fill(9)))

    def test_a_temporary_outlasts_a_call_on_another_stream(self):
        side, module = torch.cuda.Stream(), laneflow.compile(ROOT / "test/Runtime/Inputs/calls.mlir", TARGET)
        y = torch.zeros(SIZE, device="cuda")
        module.add(y, y)
        hold_up(side)
        module.add(torch.nn.Parameter(fill(3)), y, stream=side)
        others = [fill(9) for _ in range(4)]
        torch.cuda.synchronize()
        assert_close((y.detach(), others[0]), (fill(6), fill(9)))

    def test_a_result_from_another_stream_is_ready(self):
        hold_up(side := torch.cuda.Stream())
        assert_close(twice(fill(4), stream=side), fill(8))

    def test_a_temporary_of_cupy(self):
        side, module = torch.cuda.Stream(), laneflow.compile(ROOT / "test/Runtime/Inputs/calls.mlir", TARGET)
        y = cupy.full(SIZE, 0, "f")
        module.add(y, y)
        hold_up(side)
        module.add(cupy.full(SIZE, 3, "f"), y, stream=side.cuda_stream)
        others = [cupy.full(SIZE, 9, "f") for _ in range(4)]
        torch.cuda.synchronize()
        self.assertEqual((y.min(), y.max(), others[0].min()), (6, 6, 9))

    def test_xla_reads_a_result_after_it_has_dropped_it(self):
        delay = jax.jit(lambda w: jax.lax.fori_loop(0, 50, lambda _, v: jnp.tanh(v @ w), w)[0, 0] * 0)
        add, w = jax.jit(lambda y, zero: y + zero), jnp.ones((4096, 4096))
        x, other = jnp.ones(SIZE), fill(7)
        add(twice(x), delay(w)).block_until_ready()
        for _ in range(3):
            y = twice(x)
            read = add(y, delay(w))
            del y
            # These take the pool's memory again.
            results = [twice(cupy.from_dlpack(other)) for _ in range(4)]
            np.testing.assert_array_equal(read, 2)
            self.assertEqual(results[0][0], 14)

    def test_a_graph_of_torch(self):
        x, graph = fill(1), torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            y = twice(twice(x))
        x.fill_(5)
        graph.replay()
        assert_close(y, fill(20))

    def test_a_backward_pass_raises(self):
        with self.assertRaisesRegex(laneflow.Error, "@twice has no gradient"):
            twice(fill(1).requires_grad_()).sum().backward()

    def test_the_log_of_the_driver(self):
        with tempfile.TemporaryDirectory() as folder:
            laneflow.save(laneflow.compile(ROOT / "test/Runtime/Inputs/calls.mlir", TARGET),
                          path := Path(folder, "k.so"))
            (broken := Path(folder, "broken.so")).write_bytes(path.read_bytes().replace(b"\tret;", b"\trot;"))
            with self.assertRaisesRegex(laneflow.Error, "(?s)CUDA_ERROR_INVALID_PTX.*log says:.*rot"):
                laneflow.load(broken).add(fill(1), fill(1))


unittest.main()
