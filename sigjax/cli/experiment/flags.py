"""absl flags from a config's fields, and a config from a command line."""

import csv
import difflib
import inspect
import io
import textwrap
from collections.abc import Iterator, Sequence
from typing import Any

from absl import flags

from sigjax.cli.experiment import cluster
from sigjax.cli.experiment.flagfile import Argument, flag_line, read_flagfile, shipped_flagfiles
from sigjax.errors import InputError
from sigjax.studies.configs.base import Config, Rule, Setting

_OUTPUT_DIR = Setting(
    "output_dir",
    "",
    Rule("Where to write. Without it, a folder under results/ named for the run.", path=True),
    str,
    False,
)
_PARSERS: dict[type, flags.ArgumentParser[Any]] = {
    bool: flags.BooleanParser(),
    int: flags.IntegerParser(),
    float: flags.FloatParser(),
    str: flags.ArgumentParser(),
}
_WORDS = {bool: "true or false", int: "a whole number", float: "a number", str: "text"}


class _SettingParser(flags.ArgumentParser):
    """Turns text into a setting's type, and applies its rule."""

    def __init__(self, setting: Setting) -> None:
        self.setting = setting

    def parse(self, argument: Any) -> Any:
        name, default, rule, _, many = self.setting
        if not isinstance(argument, str):
            return argument
        if not argument and default is None:
            return None
        if not argument and rule.path:
            # An unset shell variable must not turn a real study into a synthetic one.
            raise InputError(f"--{name} is empty: give a path, or leave the flag out")
        if not many:
            return self._item(argument)
        items = next(csv.reader([argument], skipinitialspace=True), [])
        return tuple(self._item(item.strip()) for item in items if item.strip())

    def _item(self, text: str) -> Any:
        name, _, rule, item, _ = self.setting
        try:
            value = _PARSERS[item].parse(text)
        except ValueError:
            raise InputError(f"--{name} must be {_WORDS[item]}, not {text!r}") from None
        return rule.checked(name, value)


def parse_flags(
    config_type: type[Config], argv: Sequence[str]
) -> tuple[Config, str, cluster.Cluster]:
    """The config, the output folder ("" if not given) and the cluster. The last of a flag wins."""
    settings = *config_type.settings(), _OUTPUT_DIR, *cluster.SETTINGS
    values = flags.FlagValues()  # private, so that experiments can be imported together
    for setting in settings:
        default = None if setting.rule.path else setting.default
        parser, text = _SettingParser(setting), setting.rule.help
        flags.DEFINE(parser, setting.name, default, text, values, module_name=__name__)
    switches = {setting.name for setting in settings if setting.item is bool}
    for argument in _arguments(argv, switches):
        _assign(values, argument, switches)
    given: dict[str, Any] = {name: values[name].value for name in values if values[name].present}
    output_dir = given.pop("output_dir", "")
    place = {flag.name: given.pop(flag.name, flag.default) for flag in cluster.SETTINGS}
    return config_type(**given), output_dir, cluster.Cluster(**place)


def paths_as_given(config_type: type[Config], argv: Sequence[str]) -> dict[str, str]:
    """The text of each path flag in arguments that `parse_flags` has accepted."""
    paths = {setting.name for setting in config_type.settings() if setting.rule.path}
    settings = *config_type.settings(), *cluster.SETTINGS
    arguments = _arguments(argv, {setting.name for setting in settings if setting.item is bool})
    given = {argument.name.replace("-", "_"): argument.value or "" for argument in arguments}
    return {name: text for name, text in given.items() if name in paths}


def flagfile_text(name: str, config: Config) -> str:
    """A flagfile that gives this config again, from any working folder."""
    lines = [f"# Repeats the run: python -m experiments.{name} --flagfile=THIS_FILE"]
    for setting in config.settings():
        text = flag_text(getattr(config, setting.name))
        if text or not setting.rule.path:
            lines.append(flag_line(setting.name, text))
    return "\n".join(lines) + "\n"


def help_text(name: str, config_type: type[Config]) -> str:
    """What --help prints."""
    lines = [f"usage: python -m experiments.{name} [--name=value ...]", ""]
    lines += [inspect.getdoc(config_type) or "", ""]
    shipped = [stem for stem in shipped_flagfiles() if stem.startswith(name)]
    included = f" These come with sigjax: {', '.join(shipped)}." if shipped else ""
    flagfile = Rule(f"A file with one flag a line; later flags override it.{included}", path=True)
    settings = sorted(config_type.settings(), key=lambda setting: not setting.rule.path)
    settings += _OUTPUT_DIR, Setting("flagfile", "", flagfile, str, False), *cluster.SETTINGS
    for flag, default, rule, _, many in settings:
        value = flag_text(default) or ("PATH" if rule.path else "VALUE") + (",..." if many else "")
        choices = f" Choose from: {', '.join(map(str, rule.choices))}." if rule.choices else ""
        lines.append(f"  --{flag}={value}")
        lines.append(textwrap.indent(textwrap.fill(rule.help + choices, 82), " " * 6))
    return "\n".join(lines)


def _arguments(argv: Sequence[str], switches: set[str]) -> Iterator[Argument]:
    words = list(argv)
    previous = ""
    while words:
        word = words.pop(0)
        if not word.startswith("-") or not word.strip("-"):
            advice = f"--{previous}={word}" if previous in switches else "flags as --name=value"
            raise InputError(f"unexpected positional argument {word!r}: write {advice}")
        name, equals, text = word.lstrip("-").partition("=")
        value = text if equals else None
        previous = name.replace("-", "_")
        is_switch = previous in switches or previous.removeprefix("no") in switches
        if value is None and not is_switch and words and not words[0].startswith("--"):
            value = words.pop(0)
        if name == "flagfile":
            yield from read_flagfile(value or "")
        else:
            yield Argument(name, value)


def _assign(values: flags.FlagValues, argument: Argument, switches: set[str]) -> None:
    name, value, origin = argument.name.replace("-", "_"), argument.value, argument.origin
    if value is None and name in switches:
        value = "true"
    elif value is None and name.removeprefix("no") in switches:
        name, value = name.removeprefix("no"), "false"
    if name not in values:
        close = difflib.get_close_matches(name.lower(), [*values, "flagfile"], n=1)
        advice = f"did you mean --{close[0]}?" if close else "see --help"
        raise InputError(f"{origin}unknown flag --{name}: {advice}")
    if value is None:
        raise InputError(f"{origin}--{name} needs a value")
    try:
        values[name].parse(value)
    except flags.IllegalFlagValueError as error:
        raise InputError(f"{origin}{error.__context__}") from error


def flag_text(value: Any) -> str:
    """A setting's value as it is typed after the equals sign."""
    if isinstance(value, tuple | list):
        line = io.StringIO()
        csv.writer(line, lineterminator="").writerow(value)
        return line.getvalue()
    if isinstance(value, bool):
        return str(value).lower()
    return "" if value is None else str(value)
