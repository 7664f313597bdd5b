"""Runs the library as if on two TPUs, and lowers each jitted call for a TPU and for CUDA.

`jax.jit` is replaced before sigjax is imported, so every kernel that the package makes is noted.
"""

import functools
import importlib
import inspect
import json
import pkgutil
import sys
import warnings
from pathlib import Path

import jax
import numpy as np

real_jit = jax.jit
lowered = {}  # the programs of each kernel, by "module:function"
kept = []  # so that no id is used twice
dry = False  # whether zeros stand in for results, which saves compiling


def place_of(frame):
    while frame.f_globals["__name__"] in ("sigjax.kernels.hardware", "sigjax.kernels.devices"):
        if frame.f_code.co_name == "<module>":
            break
        frame = frame.f_back
    return frame.f_globals["__name__"]


def exported(kernel, args, kwargs):
    if kernel.__name__ != "_fused":
        return jax.export.export(kernel, platforms=["tpu", "cuda"])(*args, **kwargs).mlir_module()
    card = jax.sharding.AbstractDevice("NVIDIA H100", None, "gpu")
    with jax.sharding.use_abstract_mesh(jax.sharding.AbstractMesh((), (), abstract_device=card)):
        return kernel.trace(*args, **kwargs).lower(lowering_platforms=("cuda",)).as_text()


def recording_jit(lower, function=None, **options):
    caller = inspect.currentframe().f_back
    if not caller.f_globals["__name__"].startswith("sigjax."):
        return real_jit(function, **options) if function else real_jit(**options)
    name, kernel = f"{place_of(caller)}:{function.__name__}", real_jit(function, **options)
    programs = lowered.setdefault(name, {})

    @functools.wraps(function)
    def call(*args, **kwargs):
        leaves = jax.tree.leaves((args, kwargs))
        if any(isinstance(leaf, jax.core.Tracer) for leaf in leaves):
            programs.setdefault("inside another kernel", "")
            return kernel(*args, **kwargs)
        traced = kernel.trace(*args, **kwargs)
        if str(id(traced.jaxpr)) not in programs:
            kept.append(traced.jaxpr)
            programs[str(id(traced.jaxpr))] = lower(kernel, args, kwargs)
        if dry:
            return jax.tree.map(lambda leaf: np.zeros(leaf.shape, leaf.dtype), traced.out_info)
        return jax.block_until_ready(kernel(*args, **kwargs))

    return call


def real_runs():
    """Those whose host code needs true results to go on."""
    import workloads

    import sigjax
    from sigjax.kernels.expansion import Kernel, KernelSum
    from sigjax.kernels.rows import Rows
    from sigjax.kernels.svm import gram, screening

    workloads.dissimilarity()
    rng = np.random.default_rng(0)
    x = rng.normal(size=(48, 8)).astype(np.float32)
    sigjax.dichotomy(x, x)
    sigjax.nearest_neighbors(np.repeat(x[:8], 6, axis=0) + np.float32(1e-4) * x, 7)  # close calls
    sigjax.nearest_neighbors(np.repeat(x[:16], 3, axis=0), 1)  # ties
    rows = Rows.of(x)
    total = KernelSum(Kernel(0.1), rows, np.ones(48))
    total.over(rows, jax.numpy.bfloat16)
    # Only a CPU takes these two paths.
    screening._linearised(total, rows)
    gram._mirrored(total.kernel, rows.tile(64), rows.tile(64))


def dry_runs():
    import workloads

    import sigjax
    from sigjax.data.synthetic_features import synthetic_features
    from sigjax.data.synthetic_signatures import synthetic_signatures
    from sigjax.evaluation.protocols import protocol_for
    from sigjax.evaluation.trials import draw_trials
    from sigjax.features.extraction import extract_images
    from sigjax.features.trained import network_extractor, network_input
    from sigjax.kernels.svm import fused_smo
    from sigjax.models.networks.objectives import OBJECTIVES
    from sigjax.models.networks.training import NetworkTrainer, Recipe
    from sigjax.studies.verifying.writer_svms import WriterSvms
    from sigjax.verification.feature_scorer import critic
    from sigjax.verification.image_scorer import ImageScorer

    fused_smo.descend(np.eye(256, dtype=np.float32), *np.ones((3, 256), np.float32), 1e-3, 9)
    images = synthetic_signatures(writers=1, genuine=2, skilled=0).images
    for network in OBJECTIVES:
        inputs = np.stack([network_input(network).prepare(image) for image in images])
        trainer = NetworkTrainer(Recipe(network, 1, 2, 0.1, 0), inputs, *np.eye(2, dtype=bool))
        trainer.run_epoch(0)
        if network != "signet_f":  # which differs from SigNet in its training alone
            extractor = network_extractor(network, trainer.network_arrays())
            extractor.transform(list(inputs))
            if network == "compact":
                extractor.local_maps(list(inputs))
    for spec in ("default", "handcrafted:all"):
        extract_images(images * 8, spec)
    templates = ImageScorer().describe(images)
    ImageScorer().compare(templates, templates)

    data = synthetic_features(4, 24, 12, dimensions=8)
    x, unit = data.vectors, np.random.default_rng(0).random((len(data), 8))
    workloads.many_classes()
    sigjax.OnlineKernelClassifier(n_components=8, n_iter=1).fit(x, data.writers)
    for visible, persistent in ("bernoulli", False), ("gaussian", True):
        rbm = sigjax.RestrictedBoltzmannMachine(4, n_iter=1, visible=visible, persistent=persistent)
        rbm.fit(unit).score_samples(unit), rbm.gibbs(unit)
    dbn = sigjax.DeepBeliefClassifier((4, 4), n_iter=1, fine_tune_iter=1).fit(unit, data.writers)
    dbn.predict(unit), dbn.reconstruct(unit), dbn.sample(2)
    rng, first, rest = np.random.default_rng(0), data.writer_ids[:2], data.writer_ids[2:]
    WriterSvms(data, first, 4, rng).score(draw_trials(data, rest, protocol_for(data), rng), [2])
    critic._STEPS = 4
    critic.fit_critic(x, [np.arange(24)], [np.arange(24, 36)])
    two_step_kernels(x[:16])
    document_steps()


def document_steps():
    from sigjax.models.networks.documents import trainer

    for network, channels, targets in ("detector", 1, (2, 2, 6)), ("separator", 3, (32, 32, 2)):
        state, step = trainer(network, 10, 0.01, 0)
        step(
            state, [(np.ones((1, 32, 32, channels), np.uint8), np.ones((1, *targets), np.float32))]
        )


def two_step_kernels(x):
    from sigjax.kernels.svm import grid

    signs, folds = np.ones(16, np.float32), np.zeros(16, np.int32)
    distances, one = grid.group_distances(x[None]), np.ones(1, np.float32)
    grid.fit_grid(distances, signs[None], folds[None], one[None], one, count=2)
    grid.fit_large_folds(distances[0], signs, folds, one[0], count=2)


def lower_all(backend, lower):
    """What `lower(kernel, args, kwargs)` gives for each call that sigjax makes on this backend."""
    global dry
    jax.jit, jax.default_backend = functools.partial(recording_jit, lower), lambda: backend
    package = importlib.import_module("sigjax")
    for module in pkgutil.walk_packages(package.__path__, "sigjax."):
        if module.name.split(".")[1] not in ("cli", "reports") and "benchmark" not in module.name:
            importlib.import_module(module.name)
    real_runs()
    dry = True
    with warnings.catch_warnings(action="ignore"):
        dry_runs()
    return {name: list(texts.values()) for name, texts in lowered.items()}


if __name__ == "__main__":
    Path(sys.argv[1]).write_text(json.dumps(lower_all("tpu", exported)))
