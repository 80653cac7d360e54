"""Usage: twin_worker.py jax|enzyme|enzyme-fast TWIN DERIVATIVE [POINTS]. The worker (see README.md) for those tools."""
import ctypes
import json
import os
import re
import runpy
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from types import SimpleNamespace
from typing import Any

os.environ["JAX_PLATFORMS"] = "cpu"
# The second flag compiles a whole `scan` as one kernel, which is many times faster where its steps are small.
os.environ["XLA_FLAGS"] = ("--xla_cpu_multi_thread_eigen=false "
                           "--xla_backend_extra_options=xla_cpu_small_while_loop_byte_threshold=100000000")

import jax
import numpy as np

jax.config.update("jax_enable_x64", True)
jax.config.update("jax_cpu_enable_async_dispatch", False)

HERE = Path(__file__).resolve().parent
# For clang's front end: what its driver makes of -O3 -fno-math-errno, and of that with -ffast-math -fveclib=libmvec.
FLAGS = {
    "enzyme": "-ffp-contract=on",
    "enzyme-fast": "-ffast-math -ffp-contract=fast -funsafe-math-optimizations -fno-signed-zeros -mreassociate "
                   "-freciprocal-math -fapprox-func -menable-no-infs -menable-no-nans -fveclib=libmvec",
}

Point = dict[str, Any]
Entries = tuple[np.ndarray, np.ndarray]
# Makes that many calls, starting with the first point, and returns the last one's outputs and derivative.
Calls = Callable[[int], tuple[Any, Any]]


def arrays(point: Point, *groups: str) -> dict[str, np.ndarray]:
    return {name: np.array(values) for group in groups for name, values in point[group].items()}


def assemble(kind: str, rows: np.ndarray, cols: np.ndarray) -> tuple[Entries, np.ndarray]:
    """The entries of the CSR matrix, and the slot of each contribution."""
    if kind == "sparse_hessian":
        rows, cols = np.maximum(rows, cols), np.minimum(rows, cols)
    keys, slots = np.unique(rows.astype(np.int64) << 32 | cols, return_inverse=True)
    return (keys >> 32, keys & 0xFFFFFFFF), slots.astype(np.int32)


def with_jax(kind: str, twin: Path, points: list[Point]) -> tuple[Calls, Entries | None]:
    """The twin has `objective(i)` for a gradient, or else `derivative(i)`, with `pattern(i)` if that is sparse.

    An optional `data(..)` arranges the passive data, outside the timed calls.
    """
    module, constants = runpy.run_path(str(twin)), arrays(points[0], "tables") | points[0]["sizes"]
    entries = None
    if kind.startswith("sparse"):
        inputs = SimpleNamespace(**arrays(points[0], "wrt", "data"), **constants)
        entries, slots = assemble(kind, *module["pattern"](inputs))

    @jax.jit
    def derivative(wrt: list[jax.Array], data: dict[str, jax.Array]) -> tuple[Any, Any]:
        def named(wrt: list[jax.Array]) -> SimpleNamespace:
            return SimpleNamespace(**dict(zip(points[0]["wrt"], wrt)), **data, **constants)

        if kind == "gradient":
            return jax.value_and_grad(lambda wrt: module["objective"](named(wrt)))(wrt)
        y, values = module["derivative"](named(wrt))
        if entries and not np.array_equal(slots, np.arange(slots.size)):
            values = jax.ops.segment_sum(values, slots, entries[0].size)
        return y, values

    data = jax.device_put(module["data"](**arrays(points[0], "wrt", "data")) if "data" in module else arrays(points[0], "data"))
    wrts = [jax.device_put(list(arrays(point, "wrt").values())) for point in points]

    def calls(count: int) -> tuple[Any, Any]:
        for i in range(count):
            result = derivative(wrts[i % 2], data)
            result[0].block_until_ready()
        return result

    return calls, entries


def compile_enzyme(source: str, flags: str) -> list[int]:
    """The addresses of enzyme_driver.hpp's functions. They are called directly, so that JAX adds no time."""
    from enzyme_ad.jax import cpp_call

    def gcc(*words: str) -> str:
        return subprocess.check_output(["g++", *words], text=True).strip()

    ctypes.CDLL("libmvec.so.1", ctypes.RTLD_GLOBAL)
    cpu = re.findall(r"-march=\s+(\S+)", gcc("-march=native", "-Q", "--help=target"))[0]
    argv = ["-std=c++17", "-fgnuc-version=4.2.1", "-isystem", gcc("-print-file-name=include"), "-funroll-loops"]
    argv += ["-target-cpu", cpu, *flags.split()]
    if "avx512vl" in Path("/proc/cpuinfo").read_text():  # a gcc older than the processor names an older one
        argv += [word for part in ("f", "vl", "dq", "bw") for word in ("-target-feature", f"+avx512{part}")]
    shape = jax.core.ShapedArray([2], np.float64)
    kernel = jax.jit(lambda x: cpp_call(x, out_shapes=[shape], source=source, fn="addresses", argv=tuple(argv)))
    return [int(address) for address in kernel(np.zeros(1))[0]]


def with_enzyme(kind: str, twin: Path, points: list[Point], flags: str) -> tuple[Calls, Entries | None]:
    first = points[0]
    members = [f"Slice<double> {name};" for name in [*first["wrt"], *first["data"]]]
    members += [f"Slice<size_t> {name};" for name in first["tables"]] + [f"size_t {name};" for name in first["sizes"]]
    struct = f"struct Inputs {{ const double* flat; {' '.join(members)} }};"
    parts = [(HERE / "enzyme_prelude.hpp").read_text(), struct]
    addresses = compile_enzyme("\n".join([*parts, twin.read_text(), (HERE / "enzyme_driver.hpp").read_text()]), flags)
    word = ctypes.c_size_t
    list_entries = ctypes.CFUNCTYPE(word, *[word] * 5)(addresses[0])
    run = ctypes.CFUNCTYPE(None, *[word] * 6)(addresses[1])

    kept: list[np.ndarray] = []  # alive for as long as `calls` is

    def address(array: np.ndarray) -> int:
        kept.append(array)
        return array.ctypes.data

    passive, structs = list(arrays(first, "data", "tables").values()), []
    for point in points:
        wrt = list(point["wrt"].values())
        flat = np.concatenate(wrt)
        slices = np.split(flat, np.cumsum([len(part) for part in wrt])[:-1]) + passive
        fields = [address(flat), *(n for part in slices for n in (address(part), part.size)), *point["sizes"].values()]
        structs.append(address(np.array(fields)))

    y, entries, slots = np.zeros(first["outputs"]), None, np.zeros(0, np.int32)
    if kind.startswith("sparse"):
        table = np.zeros((list_entries(structs[0], address(y), 0, 0, 0), 2), np.int32)
        list_entries(structs[0], address(y), 0, 0, address(table))
        entries, slots = assemble(kind, *table.T)
    values = np.zeros(entries[0].size if entries else flat.size * y.size)
    pair, results = address(np.array(structs)), (address(y), address(values), values.size, address(slots))

    def calls(count: int, _kept: object = kept) -> tuple[Any, Any]:
        run(pair, count, *results)
        return y, values

    return calls, entries


def main(peer: str, twin: str, kind: str, file: str | None = None) -> None:
    _, x, p, _ = ([float(word) for word in input().split()] for _ in range(4))
    given: Point = {"outputs": 1, "wrt": {"x": x}, "data": {"p": p}, "tables": {}, "sizes": {}}
    points: list[Point] = json.loads(Path(file).read_text()) if file else [given, given]
    arguments = kind, Path(twin), points
    calls, entries = with_jax(*arguments) if peer == "jax" else with_enzyme(*arguments, FLAGS[peer])
    y, values = (np.concatenate([np.ravel(leaf) for leaf in jax.tree.leaves(part)]) for part in calls(2))
    rows, cols = entries or divmod(np.arange(values.size), values.size // y.size)
    print(*y.tolist())
    print(*(f"{i} {j} {value}" for i, j, value in zip(rows.tolist(), cols.tolist(), values.tolist())), flush=True)
    for line in sys.stdin:
        calls(1)
        start = time.perf_counter_ns()
        calls(int(line))
        print(time.perf_counter_ns() - start, flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
