import collections
import types

import jax
import numpy as np
import pytest

import sigjax
from sigjax.estimators.inputs import checked_rows
from sigjax.kernels import hardware
from sigjax.kernels.rows import Rows

GIB = 2**30


@pytest.fixture
def accelerators(monkeypatch):
    """Makes `hardware` see accelerators with these limits. Arrays stay on the real device."""

    def pretend(*limits):
        reports = [limit and {"bytes_limit": int(limit)} for limit in limits]
        devices = [types.SimpleNamespace(memory_stats=lambda own=own: own) for own in reports]
        seen = {"default_backend": "gpu", "local_devices": devices, "device_count": len(devices)}
        mock = types.SimpleNamespace(**vars(jax))
        for name, value in seen.items():
            setattr(mock, name, lambda value=value: value)
        monkeypatch.setattr(hardware, "jax", mock)
        hardware._device_memory.cache_clear()

    yield pretend
    hardware._device_memory.cache_clear()


@pytest.mark.parametrize(
    ("limits", "height"),
    [
        ([60 * GIB], 4096),
        ([0.75 * 15e9], 4096),  # JAX's share of a 16 GB card
        ([3 * GIB], 2048),
        ([GIB / 2], 1024),
        ([None], 4096),
        ([60 * GIB] * 8, 8192),
        ([60 * GIB, 3 * GIB], 2048),
    ],
)
def test_tiles_follow_the_smallest_memory(accelerators, limits, height):
    accelerators(*limits)
    assert hardware.tile_rows(10**7, 1024) == height
    assert hardware.tile_rows(100, 1024) == 256


def test_an_array_too_large_for_the_device_is_sent_by_tiles(accelerators, monkeypatch):
    monkeypatch.setattr("sigjax.kernels.rows._SMALL", 0)
    accelerators(0.75 * 15e9)
    assert hardware.fits_on_device(105_742 * 2048 * 4)
    assert not hardware.fits_on_device(10**6 * 2048 * 4)

    x = np.random.default_rng(0).normal(100, size=(60, 23))
    kept = Rows.of(x)
    accelerators(1000)
    streamed = Rows.of(x)
    assert isinstance(kept.source, jax.Array)
    assert streamed.source is x
    np.testing.assert_array_equal(streamed[::-1].to_numpy(), kept[::-1].to_numpy())


def test_many_sizes_share_few_compiled_programs():
    """Twelve sizes, which padding makes two: 64 and 256 rows."""
    compiled = collections.Counter()

    def count(event, _, fun_name="", **__):
        if event.endswith("jaxpr_to_mlir_module_duration"):
            compiled[fun_name] += 1

    rng = np.random.default_rng(0)
    jax.monitoring.register_event_duration_secs_listener(count)
    try:
        for size in range(30, 250, 19):
            x, y = rng.normal(size=(size, 19)), np.arange(size) % 2
            sigjax.KernelSVM().fit(x, y).decision_function(x[: size // 2])
            sigjax.CondensedNearestNeighbors().fit(x, y)
            sigjax.kdn(x, y)
    finally:
        jax.monitoring.unregister_event_duration_listener(count)
    assert compiled["jit(_visit)"] > 0
    assert max(compiled.values()) <= 4, compiled
    assert compiled.total() <= 24, compiled


def test_an_array_on_an_accelerator_stays_there_and_gives_the_same_answers(accelerators):
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=1500)
    x = np.float32(rng.normal(100, size=(1500, 23)) + y[:, None] / 3)

    def answers(x):
        kept = sigjax.CondensedNearestNeighbors().fit(x, y).sample_indices_
        return kept, sigjax.kdn(x, y), sigjax.KernelSVM().fit(x, y).decision_function(x)

    expected = answers(x)
    accelerators(60 * GIB)
    on_device = jax.device_put(x)
    assert checked_rows(on_device) is on_device
    for found, wanted in zip(answers(on_device), expected, strict=True):
        np.testing.assert_allclose(found, wanted, rtol=0, atol=5e-3)
    with pytest.raises(ValueError, match="NaN"):
        sigjax.kdn(on_device.at[3, 3].set(np.nan), y)


@pytest.mark.parametrize(
    ("capability", "setting", "fused"),
    [
        ("9.0", "", True),
        ("12.0", "", True),
        ("9.0", "0", False),
        ("7.5", "", False),
        ("gfx90a", "", False),
    ],
)
def test_pallas_is_for_recent_nvidia_cards(accelerators, monkeypatch, capability, setting, fused):
    assert not hardware.fuses_loops() or not hardware.on_cpu()
    accelerators(GIB)
    hardware.jax.local_devices()[0].compute_capability = capability
    monkeypatch.setenv("SIGJAX_PALLAS", setting)
    assert hardware.fuses_loops() == fused


def test_snug_tiles_change_no_answer(monkeypatch):
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(1100, 23)), rng.integers(2, size=1100)
    svm = sigjax.KernelSVM().fit(x, y)
    hardness, decisions = sigjax.kdn(x, y), svm.decision_function(x)
    assert hardware.snug_rows(1100, 1024, 10**6) is None
    monkeypatch.setattr(hardware, "_COMPILE_OPERATIONS", 0)
    assert hardware.snug_rows(1100, 1024, 10**6) == (560 if hardware.on_cpu() else None)
    np.testing.assert_array_equal(sigjax.kdn(x, y), hardness)
    np.testing.assert_allclose(svm.decision_function(x), decisions, atol=1e-4)


@pytest.mark.parametrize(("capability", "name"), [("7.5", "float32"), ("8.0", "bfloat16")])
def test_screening_is_for_cards_that_multiply_bfloat16(accelerators, monkeypatch, capability, name):
    accelerators(GIB)
    hardware.jax.local_devices()[0].compute_capability = capability
    monkeypatch.delenv("SIGJAX_SCREENING", raising=False)
    assert np.dtype(hardware.screening_type()).name == name
