"""Every kernel and training step lowers for a TPU and for CUDA. Neither runs anything here."""

import ast
import json
import re
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import sigjax

# These decide nothing, so they may multiply at the device's own precision.
ROUGH = {
    "sigjax.kernels.svm.screening:_first_order",  # ranks rows, which are all checked later
    "sigjax.models.networks.training:step",  # gradients of a random batch
    "sigjax.models.networks.documents:step",  # likewise
}


@pytest.fixture(scope="module")
def programs(start, finish, tmp_path_factory):
    path = tmp_path_factory.mktemp("lowered") / "programs.json"
    finish(start("lower_kernels.py", path, devices=2, SIGJAX_SCREENING=""))
    return json.loads(path.read_text())


def rough_products(text):
    """The float32 products that a GPU would do in TF32, and a TPU in bfloat16."""
    products = re.findall(r"stablehlo\.(?:dot_general|dot|convolution)\b.*", text)
    in_float32 = (line for line in products if re.search(r": \([^)]*f32>[^)]*\) ->", line))
    return [line for line in in_float32 if line.count("HIGHEST") < 2]


def unportable_types(text):
    """What a TPU lacks: 64-bit floats, and shapes that are not known when it compiles."""
    return re.findall(r"tensor<[^>]*(?:f64|\?)[^>]*>", text)


def lower(function, *arguments):
    return jax.export.export(jax.jit(function), platforms=["tpu"])(*arguments).mlir_module()


def test_the_checks_see_faults():
    x = np.ones((2, 2, 2), np.float32)
    assert rough_products(lower(jnp.matmul, x, x))
    assert rough_products(lower(lambda x: jax.lax.conv(x, x, (1,), "SAME"), x))
    assert rough_products(lower(lambda x: jnp.matmul(x, x, precision="high"), x))
    assert not rough_products(lower(lambda x: jnp.matmul(x, x, precision="highest"), x))
    with jax.enable_x64():
        assert unportable_types(lower(jnp.sin, np.ones(2)))


def test_no_kernel_is_missed(programs):
    unused = [name for name, texts in programs.items() if not texts]
    assert not unused, "call these in lower_kernels.py"

    # A kernel that is made inside a function is only noted once that function runs.
    def compiles(node):
        if isinstance(node, ast.ImportFrom):
            return any(alias.name in ("jit", "shared", "rowwise") for alias in node.names)
        return isinstance(node, ast.Attribute) and node.attr in ("jit", "pmap")

    root = Path(sigjax.__file__).parent
    modules = {
        ".".join(path.relative_to(root.parent).with_suffix("").parts)
        for path in root.rglob("*.py")
        if "benchmark" not in path.parts
        and any(map(compiles, ast.walk(ast.parse(path.read_bytes()))))
    }
    noted = {name.partition(":")[0] for name in programs}
    assert modules - noted == {"sigjax.kernels.hardware", "sigjax.kernels.devices"}, (
        "run these in lower_kernels.py"
    )


def test_no_float64_and_no_dynamic_shape(programs):
    assert not {name for name, texts in programs.items() if any(map(unportable_types, texts))}


def test_every_product_that_decides_something_is_in_full_float32(programs):
    assert {name for name, texts in programs.items() if any(map(rough_products, texts))} == ROUGH
