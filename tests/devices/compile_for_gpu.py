"""Compiles every kernel and training step to an H100's machine code, on a host with no GPU.

It needs JAX's CUDA plugin, which the tests do not install:

    JAX_PLATFORMS=cpu python tests/devices/compile_for_gpu.py
"""

import functools

import jax
from jax.experimental import topologies
from lower_kernels import lower_all

H100 = """
platform_name: "CUDA"  device_description_str: "NVIDIA H100"
runtime_version { major: 12 minor: 9 }  dnn_version_info { major: 9 minor: 7 }
gpu_device_info {
  cuda_compute_capability { major: 9 }  core_count: 132  fpus_per_core: 128  clock_rate_ghz: 1.98
  threads_per_warp: 32  threads_per_block_limit: 1024  threads_per_core_limit: 2048
  registers_per_block_limit: 65536  registers_per_core_limit: 65536
  shared_memory_per_block: 49152  shared_memory_per_block_optin: 232448
  shared_memory_per_core: 233472  l2_cache_size: 52428800
  device_memory_size: 80000000000  memory_bandwidth: 3350000000000
  block_dim_limit_x: 2147483647  block_dim_limit_y: 65535  block_dim_limit_z: 65535
}
"""


@functools.cache
def card():
    jax.devices()  # which loads the plugin
    topology = topologies.get_topology_desc("", "cuda", target_config=H100, topology="1x1x1")
    return jax.sharding.Mesh(topology.devices, ("card",))


def compiled(kernel, args, kwargs):
    there = jax.sharding.NamedSharding(card(), jax.sharding.PartitionSpec())

    def moved(leaf):
        if not hasattr(leaf, "aval") and not hasattr(leaf, "nbytes"):
            return leaf
        return jax.ShapeDtypeStruct(leaf.shape, jax.typeof(leaf).dtype, sharding=there)

    args, kwargs = jax.tree.map(moved, (args, kwargs))
    with jax.sharding.use_abstract_mesh(card().abstract_mesh):
        return kernel.lower(*args, **kwargs).compile({"xla_gpu_autotune_level": 0}).as_text()


if __name__ == "__main__":
    for name, programs in lower_all("gpu", compiled).items():
        print(f"{name}: {sum(map(bool, programs))} compiled")
