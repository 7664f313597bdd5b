"""The interface of everything that turns a signature image into a vector, and how one is named."""

from __future__ import annotations

import inspect
import pkgutil
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import numpy as np

from sigjax.data.dataset import Dataset
from sigjax.data.digests import array_digest
from sigjax.errors import InputError


class Extractor:
    """Images to vectors of one length. Override `prepare`, `transform` or both.

    Attributes:
        name: With `version`, it names the feature space.
        version: Changes whenever the output does. It includes `fingerprint` of any weights.
        columns: A name for each value, if they have meanings.
        trained_on: `Dataset.digests` of the signatures that it learned from.
        batch_size: The most images that `transform` is given at once.
        spec: Text from which `get_extractor` builds it again; "" if it was built by hand.
    """

    name: str = ""
    version: str = "1"
    columns: tuple[str, ...] | None = None
    trained_on: frozenset[str] = frozenset()
    batch_size: int = 32
    spec: str = ""

    def prepare(self, image: np.ndarray) -> np.ndarray:
        """The work on one (h, w) uint8 image, dark on light. Several threads call it at once.

        An `InputError` raised here reaches the user with the file's name in front.
        """
        return image

    def transform(self, prepared: Sequence[np.ndarray]) -> np.ndarray:
        """(n, d) features from n results of `prepare`. No row may depend on another."""
        return np.stack(prepared)

    @property
    def feature_space(self) -> str:
        """Vectors can be compared only if this is the same."""
        return f"{self.name or type(self).__name__}/{self.version}"

    @property
    def cache_name(self) -> str:
        """The feature space, and any setting that changes a vector without leaving that space."""
        return self.feature_space

    def for_dataset(self, dataset: Dataset) -> Extractor:
        """This extractor with whatever it sets for each data set, such as SigNet's canvas."""
        return self

    def seen_writers(self, dataset: Dataset) -> list[str]:
        """The writers of `dataset` that it learned from, known by content and not by name."""
        seen = [digest in self.trained_on for digest in dataset.digests.tolist()]
        return list(dict.fromkeys(dataset.writers[np.array(seen, bool)].tolist()))


# A factory takes the text after the colon in "name:argument", or nothing. Those given as import
# paths load on first use.
_FACTORIES: dict[str, str | Callable[..., Extractor]] = {
    "default": "sigjax.features.default:DefaultExtractor",
    "dbn": "sigjax.features.dbn:DeepBeliefExtractor.load",
    "handcrafted": "sigjax.features.handcrafted:from_spec",
    "signet": "sigjax.features.signet:official_signet",
    "signet_f": "sigjax.features.signet:official_signet_f",
    "trained": "sigjax.features.trained:load_trained",
}


def register_extractor(name: str, factory: Callable[..., Extractor]) -> None:
    """Make `get_extractor(name)` call `factory()`, and "name:text" call `factory("text")`."""
    _FACTORIES[name] = factory


def get_extractor(spec: str | Path | Extractor = "default", *, imports: bool = True) -> Extractor:
    """The extractor that `spec` names.

    Args:
        spec: A registered "name" or "name:argument"; a folder that `train_extractor` wrote; a
            SigNet .pth file; or "package.module:Name", a class, function or instance of one's own.
        imports: Whether that last form is allowed. Pass False for a spec that was read from a
            file, because importing a module runs it.
    """
    if isinstance(spec, Extractor):
        return spec
    name, _, argument = str(spec).partition(":")
    path = Path(spec).expanduser()
    if isinstance(spec, Path) or name not in _FACTORIES:
        if str(spec) and path.exists():
            name, argument = "trained" if path.is_dir() else "signet", str(path.resolve())
        elif imports and argument.isidentifier():
            return _imported(str(spec))
        else:
            raise InputError(
                f"extractor {str(spec)!r} is not a file, a folder or one of {', '.join(_FACTORIES)}"
            )
    factory = _FACTORIES[name]
    build = pkgutil.resolve_name(factory) if isinstance(factory, str) else factory
    arguments = [argument] if argument else []
    try:
        inspect.signature(build).bind(*arguments)
    except TypeError:
        wanted = "takes nothing" if argument else "needs a colon and an argument"
        raise InputError(f"extractor {name!r} {wanted} after its name") from None
    extractor = build(*arguments)
    extractor.spec = extractor.spec or (f"{name}:{argument}" if argument else name)
    return extractor


def _imported(spec: str) -> Extractor:
    try:
        found = pkgutil.resolve_name(spec)
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(f"extractor {spec!r} cannot be imported: {error}") from error
    extractor = found() if callable(found) else found
    if not isinstance(extractor, Extractor):
        raise InputError(f"extractor {spec!r} gives a {type(extractor).__name__}, not an Extractor")
    extractor.spec = spec
    return extractor


def fingerprint(arrays: Iterable[np.ndarray]) -> str:
    """A short hash of weights, for `Extractor.version`."""
    return array_digest(arrays)[:12]


def require_one_space(first: Dataset, second: Dataset) -> None:
    """Refuse two sets of features that cannot be compared."""
    spaces = [
        f"{dataset.feature_space or 'unnamed features'} ({dataset.vectors.shape[1]:,} values)"
        for dataset in (first, second)
    ]
    if spaces[0] != spaces[1]:
        raise InputError(
            f"{first.name} holds {spaces[0]} and {second.name} holds {spaces[1]}: "
            "features from different extractors cannot be mixed"
        )
    names = first.feature_names, second.feature_names
    if names[0] != names[1] and sorted(names[0]) == sorted(names[1]):
        raise InputError(
            f"{first.name} and {second.name} have the same columns in different orders; "
            "put them in one order"
        )
