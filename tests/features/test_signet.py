"""The files in samples/ were saved by PyTorch; `write_samples` below makes them."""

import dataclasses
import pickle
import zipfile
from pathlib import Path

import jax
import numpy as np
import pytest
from flax import nnx

from sigjax.data.load import load_dataset
from sigjax.data.synthetic_signatures import synthetic_signatures
from sigjax.errors import InputError
from sigjax.features.extraction import extract
from sigjax.features.extractor import get_extractor
from sigjax.features.signet import import_weights
from sigjax.features.signet.preprocessing import crop_centre
from sigjax.features.signet.pth import read_state_dict
from sigjax.models.networks.signet import SigNet

SAMPLES = Path(__file__).parent / "samples"
LEGACY, ZIP = SAMPLES / "signet_legacy.pth", SAMPLES / "signet_zip.pth"


def images():
    noise = np.random.RandomState(0).randint(0, 256, (2, 170, 242)).astype(np.uint8)
    noise[1][noise[0] < 230] = 0  # as sparse as ink
    return noise


def crops():
    return np.stack([crop_centre(image) for image in images()])


def write_samples():
    """Every tensor is a strided view of a few random numbers, so SigNet fits in 90 kB."""
    import torch

    from sigjax.studies.benchmark import torch_signet

    network = torch_signet.random_signet()
    generator = torch.Generator().manual_seed(0)
    pool = 0.025 * torch.randn(16_000, generator=generator)
    positive = 0.5 + torch.rand(2_200, generator=generator)
    state = network.state_dict()
    for offset, (name, tensor) in enumerate(state.items()):
        if tensor.ndim:
            source = positive if name.endswith(("bn.weight", "var")) else pool
            strides = {1: (1,), 2: (2, 3), 4: (13, 17, 211, 59)}[tensor.ndim]
            state[name] = source.as_strided(tensor.shape, strides, offset)
    network.load_state_dict(state)
    for path in (LEGACY, ZIP):
        torch.save((state, {}, None), path, _use_new_zipfile_serialization=path == ZIP)
    np.save(SAMPLES / "signet_features.npy", torch_signet.features(network, crops()))


@pytest.fixture(scope="module")
def signet():
    return get_extractor(LEGACY)


def test_gives_pytorchs_features(signet):
    expected = np.load(SAMPLES / "signet_features.npy")
    assert np.abs(expected[0] - expected[1]).max() > 0.1
    np.testing.assert_allclose(signet.transform(images()), expected, atol=1e-4, rtol=0)
    in_a_batch = signet.transform([*images()] * 5)
    np.testing.assert_allclose(in_a_batch, np.tile(expected, (5, 1)), atol=1e-4, rtol=0)


def test_the_flax_module_gives_them_too():
    graph = nnx.graphdef(nnx.eval_shape(lambda: SigNet(nnx.Rngs(0))))
    run = jax.jit(lambda weights, x: nnx.merge(graph, weights)(x))
    with jax.default_matmul_precision("highest"):
        features = run(import_weights(ZIP), crops() / np.float32(255))
    np.testing.assert_allclose(
        features, np.load(SAMPLES / "signet_features.npy"), atol=1e-4, rtol=0
    )


@pytest.mark.parametrize("zipped", [False, True])
def test_against_pytorch_with_random_weights(tmp_path, zipped):
    torch = pytest.importorskip("torch")
    peer = pytest.importorskip("sigjax.studies.benchmark.torch_signet")
    network, path = peer.random_signet(seed=int(zipped)), tmp_path / "signet.pth"
    torch.save((network.state_dict(), {}, None), path, _use_new_zipfile_serialization=zipped)
    extractor = get_extractor(path)
    expected = peer.features(network, crops())
    np.testing.assert_allclose(extractor.transform(images()), expected, atol=1e-4, rtol=0)


def test_both_formats_hold_the_same_tensors():
    legacy, zipped = read_state_dict(LEGACY), read_state_dict(ZIP)
    assert list(legacy) == list(zipped)
    assert all(np.array_equal(legacy[name], zipped[name]) for name in legacy)


def test_a_pickled_call_is_refused_and_not_made(tmp_path):
    class Call:
        def __reduce__(self):
            return Path.touch, (tmp_path / "touched",)

    (tmp_path / "legacy.pth").write_bytes(pickle.dumps(Call()))
    with zipfile.ZipFile(tmp_path / "zip.pth", "w") as archive:
        archive.writestr("zip/data.pkl", pickle.dumps(Call()))
    for name in ("legacy.pth", "zip.pth"):
        with pytest.raises(InputError, match=f"{name}: holds .*only tensors are loaded"):
            read_state_dict(tmp_path / name)
    assert not (tmp_path / "touched").exists()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (lambda: b"", "damaged"),
        (lambda: b"<!DOCTYPE html><title>Sign in</title>", "not a PyTorch"),
        (lambda: LEGACY.read_bytes()[:-100], "truncated"),
        (lambda: ZIP.read_bytes()[:-100], "truncated"),
        (lambda: LEGACY.read_bytes().replace(b"fc2.fc", b"fc3.fc"), "no fc_layers.fc2.fc.weight"),
    ],
)
def test_other_files_are_refused_by_name(tmp_path, content, cause):
    (tmp_path / "bad.pth").write_bytes(content())
    with pytest.raises(InputError, match=f"bad.pth: .*{cause}"):
        import_weights(tmp_path / "bad.pth")


def test_the_canvas_follows_the_set_unless_it_is_given(signet):
    own = synthetic_signatures(writers=2, genuine=1, skilled=0)
    cedar = dataclasses.replace(own, family="cedar")
    assert not np.allclose(extract(own, signet).features, extract(cedar, signet).features)
    rebuilt = get_extractor(signet.for_dataset(cedar).spec)
    assert (rebuilt.canvas, rebuilt.feature_space) == ((730, 1042), signet.feature_space)
    assert rebuilt.for_dataset(dataclasses.replace(own, family="mcyt")).canvas == (730, 1042)
    with pytest.raises(InputError, match="canvas"):
        get_extractor(f"signet:{LEGACY}@10x10")


def test_sigvers_preprocessed_images_go_straight_in(signet, tmp_path):
    x = images()[1:]
    np.savez(tmp_path / "sigver.npz", x=x[:, None], y=[0], yforg=[0])
    features = extract(load_dataset(tmp_path / "sigver.npz"), signet).features
    np.testing.assert_array_equal(features, signet.transform(x))


def test_published_weights_have_seen_the_development_part_of_gpds(signet):
    own = synthetic_signatures(writers=2, genuine=1, skilled=0)
    parted = dataclasses.replace(own, parts=np.array(["exploitation", "development"]))
    assert signet.seen_writers(parted) == []
    assert signet.seen_writers(dataclasses.replace(parted, family="gpds")) == own.writer_ids[1:]
