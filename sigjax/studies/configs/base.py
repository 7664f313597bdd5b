"""What all experiments' settings share. Nothing here imports NumPy or JAX, so --help is quick."""

import dataclasses
import math
import types
import typing
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from sigjax.errors import InputError
from sigjax.storage import local_path

DOCUMENTS = "documents:"  # before a data set's path, it has the signatures found and cleaned


@dataclasses.dataclass(frozen=True)
class Rule:
    """What a setting means and which values it, or each of its items, may take."""

    help: str
    choices: Sequence[Any] = ()
    minimum: float | None = None
    maximum: float | None = None
    above: float | None = None
    path: bool = False

    def checked(self, name: str, value: Any) -> Any:
        """The value, with a path made absolute."""
        if self.path and str(value).startswith("synthetic:"):
            return value
        if self.path and str(value).startswith(DOCUMENTS):
            return DOCUMENTS + self.checked(name, value.removeprefix(DOCUMENTS))
        if self.path:
            return str(local_path(value)) if value else ""
        if self.choices and value not in self.choices:
            wanted = f"one of {', '.join(map(str, self.choices))}"
        elif isinstance(value, float) and not math.isfinite(value):
            wanted = "a finite number"
        elif self.minimum is not None and value < self.minimum:
            wanted = f"at least {self.minimum}"
        elif self.maximum is not None and value > self.maximum:
            wanted = f"at most {self.maximum}"
        elif self.above is not None and value <= self.above:
            wanted = f"above {self.above}"
        else:
            return value
        raise InputError(f"--{name} must be {wanted}, not {value!r}")


class Setting(typing.NamedTuple):
    """One field of a config. `item` is its type, or that of its items if it is a tuple."""

    name: str
    default: Any
    rule: Rule
    item: type
    many: bool


def setting(default: Any, help: str, **limits: Any) -> Any:
    """A config field, and so a flag. `limits` are the other fields of `Rule`."""
    return dataclasses.field(default=default, metadata={"rule": Rule(help, **limits)})


def dataset_setting(help: str = "Folder or file of images or features.") -> Any:
    """A path to data; empty for synthetic data."""
    return setting("", f"{help} Without it, the data is synthetic.", path=True)


def extractor_setting(default: str = "default") -> Any:
    """What turns images into features."""
    return setting(default, "What turns images into features: a name, or a trained model's path.")


def replications_setting(default: int = 10) -> Any:
    """How often a study is repeated."""
    return setting(default, "Repeats, each with new random draws.", minimum=1, maximum=10_000)


@dataclasses.dataclass(frozen=True, kw_only=True)
class Config:
    """The settings of one run. Fields are int, float, bool, str, `X | None` or `tuple[X, ...]`."""

    seed: int = setting(0, "The same seed gives the same table.", minimum=0, maximum=2**31 - 1)

    def __post_init__(self) -> None:
        for name, _, rule, _, many in self.settings():
            value = getattr(self, name)
            if value is None:
                continue
            if many:
                items = [value] if isinstance(value, str | int | float | Path) else value
                value = tuple(rule.checked(name, item) for item in items)
            else:
                value = rule.checked(name, value)
            object.__setattr__(self, name, value)

    @classmethod
    def settings(cls) -> Iterator[Setting]:
        """The fields, with their rules and types."""
        hints = typing.get_type_hints(cls)
        for field in dataclasses.fields(cls):
            hint = hints[field.name]
            if typing.get_origin(hint) in (types.UnionType, typing.Union):
                hint = typing.get_args(hint)[0]
            many = typing.get_origin(hint) is tuple
            item = typing.get_args(hint)[0] if many else hint
            rule = field.metadata.get("rule", Rule(field.name))
            yield Setting(field.name, field.default, rule, item, many)
