import dataclasses
import os
import subprocess
import sys
import threading
import tracemalloc

import numpy as np
import pytest
from PIL import Image

from sigjax.data.load import load_dataset
from sigjax.data.save import save_dataset
from sigjax.data.synthetic_signatures import synthetic_signatures
from sigjax.errors import InputError
from sigjax.features import extractor as registry
from sigjax.features.extraction import extract, extract_images
from sigjax.features.extractor import (
    Extractor,
    fingerprint,
    get_extractor,
    register_extractor,
    require_one_space,
)
from sigjax.studies.inputs import open_features

OWN_MODULE = """
import numpy as np
from sigjax.features.extractor import Extractor

class Tone(Extractor):
    batch_size = 2
    def prepare(self, image):
        return np.array([image.mean(), image.std()])
"""


class Tone(Extractor):
    name = "tone"
    batch_size = 4

    def __init__(self, gain="1"):
        self.gain, self.calls = float(gain), []

    def prepare(self, image):
        self.calls.append(threading.get_ident())
        return self.gain * np.array([image.mean(), image.std()])


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("SIGJAX_CACHE", str(tmp_path / "cache"))


@pytest.fixture
def scans(tmp_path):
    save_dataset(synthetic_signatures(writers=3, genuine=4, skilled=2), tmp_path / "scans")
    return load_dataset(tmp_path / "scans")


def tones(images):
    pixels = [np.asarray(Image.open(path)) for path in images]
    return np.array([[image.mean(), image.std()] for image in pixels], np.float32)


def test_rows_keep_their_order_and_name_their_space(scans):
    done = []
    result = extract(scans, Tone(), progress=done.append)
    np.testing.assert_array_equal(result.features, tones(scans.images))
    assert result.feature_space == "tone/1"
    assert done == [4, 4, 4, 4, 2]


def test_cache_follows_content_and_not_names(scans, tmp_path):
    extract(scans, Tone())
    (tmp_path / "scans").rename(tmp_path / "moved")
    moved = load_dataset(tmp_path / "moved")
    Image.open(moved.images[5]).point(lambda value: value // 2 + 100).save(moved.images[5])
    again = Tone()
    np.testing.assert_array_equal(extract(moved, again).features, tones(moved.images))
    assert len(again.calls) == 2  # the edited file, and one to check the cache


def test_an_extractor_edited_without_a_new_version_gets_no_old_vectors(scans):
    extract(scans, Tone())
    np.testing.assert_allclose(extract(scans, Tone(2)).features, 2 * tones(scans.images))


def test_a_damaged_cache_costs_only_time(scans, tmp_path, caplog):
    extract(scans, Tone())
    (file,) = (tmp_path / "cache" / "features").iterdir()
    file.write_bytes(b"damaged" * 1000)
    np.testing.assert_array_equal(extract(scans, Tone()).features, tones(scans.images))
    assert "without the feature cache" in caplog.text


def test_finished_batches_survive_an_interruption(scans):
    def interrupt(count, seen=[]):  # noqa: B006
        seen.append(count)
        if len(seen) == 3:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        extract(scans, Tone(), progress=interrupt)
    again = Tone()
    np.testing.assert_array_equal(extract(scans, again).features, tones(scans.images))
    assert len(again.calls) == len(scans) - 8 + 1


def test_two_processes_share_one_cache(scans, tmp_path):
    (tmp_path / "own.py").write_text(OWN_MODULE)
    script = (
        "import sys, numpy, sigjax.data.load as l, sigjax.features.extraction as e;"
        "numpy.save(sys.argv[1], e.extract(l.load_dataset('scans'), 'own:Tone').features)"
    )
    options = {"cwd": tmp_path, "stderr": subprocess.PIPE, "env": os.environ}
    runs = [subprocess.Popen([sys.executable, "-c", script, name], **options) for name in "ab"]
    for name, run in zip("ab", runs, strict=True):
        assert run.communicate()[1] == b""
        np.testing.assert_array_equal(np.load(tmp_path / f"{name}.npy"), tones(scans.images))


def test_memory_does_not_grow_with_the_images(tmp_path):
    class Late(Extractor):
        batch_size = 4

        def transform(self, prepared):
            return np.array([[image[0, 0]] for image in prepared])

    Image.new("L", (500, 500), 255).save(tmp_path / "page.bmp")
    tracemalloc.start()
    extract_images([tmp_path / "page.bmp"] * 100, Late())
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 40 * 500 * 500


def test_errors_name_the_file(scans):
    class Refusing(Tone):
        def prepare(self, image):
            raise InputError("too plain")

    with pytest.raises(InputError, match=r"01\.png: too plain"):
        extract(scans, Refusing())
    with pytest.raises(InputError, match=r"01\.png: tone/1 gave a value that is not finite"):
        extract(scans, Tone("nan"))
    with pytest.raises(InputError, match=r"not \(n, d\)"):
        extract(scans, Extractor())
    scans.images[7].write_bytes(scans.images[7].read_bytes()[:200])
    with pytest.raises(InputError) as refusal:
        extract(scans, Tone())
    assert str(refusal.value).count(str(scans.images[7])) == 1


def test_feature_spaces_do_not_mix(scans):
    features = dataclasses.replace(extract(scans, Tone()), images=None)
    assert extract(features) is features
    assert extract(features, Tone()) is features
    newer = Tone()
    newer.version = "2"
    with pytest.raises(InputError, match="cannot give tone/2"):
        extract(features, newer)
    require_one_space(features, features)
    with pytest.raises(InputError, match="cannot be mixed"):
        require_one_space(features, extract(scans, newer))
    named = [dataclasses.replace(features, feature_names=tuple(names)) for names in ("ab", "ba")]
    with pytest.raises(InputError, match="different orders"):
        require_one_space(*named)


def test_own_extractors_by_name_or_import_path(tmp_path, monkeypatch):
    monkeypatch.setattr(registry, "_FACTORIES", dict(registry._FACTORIES))
    register_extractor("tone", Tone)
    assert get_extractor(get_extractor("tone:3").spec).gain == 3
    (tmp_path / "own_extractors.py").write_text(OWN_MODULE)
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(InputError, match="not a file, a folder or one of default"):
        get_extractor("own_extractors:Tone", imports=False)
    assert "own_extractors" not in sys.modules
    assert get_extractor("own_extractors:Tone").feature_space == "Tone/1"


@pytest.mark.parametrize(
    "spec", ["", "sgnet", "missing.pth", "no_module:Name", "math:pi", "default:x", "signet"]
)
def test_a_bad_spec_is_an_input_error(spec):
    with pytest.raises(InputError):
        get_extractor(spec)


def test_trained_writers_are_known_under_other_names(scans):
    trained = Tone()
    trained.trained_on = frozenset(scans.select(writers=scans.writer_ids[:2]).digests)
    renamed = dataclasses.replace(scans, writers=np.strings.add("x", scans.writers))
    assert trained.seen_writers(renamed) == renamed.writer_ids[:2]


@pytest.mark.parametrize("name", ["x.npz", "x.mat", "x.csv", "folder"])
def test_saved_features_remember_the_trained_writers(scans, tmp_path, name):
    first, second, third = scans.writer_ids
    trained = Tone()
    trained.trained_on = frozenset(scans.select(writers=[first, third]).digests)
    save_dataset(extract(scans, trained), tmp_path / name)
    assert open_features(str(tmp_path / name)).unseen == [second]
    assert load_dataset(tmp_path / name).vectors.shape == (len(scans), 2)


def test_fingerprint_sees_values_and_shapes():
    zeros = np.zeros(4)
    assert len({fingerprint([a]) for a in (zeros, zeros.copy(), zeros + 1, zeros[None])}) == 3
