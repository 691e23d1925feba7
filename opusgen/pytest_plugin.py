"""Runs users' kernel tests over archs: the `opus_arch` and `opus_build` fixtures, and `--opus-arch`.

pytest imports this in every project of an environment, so the harness is imported only once a test asks for it.
"""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from opusgen.errors import OpusgenError, unknown

if TYPE_CHECKING:
    from opusgen.harness import Module
    from opusgen.model import Model


def pytest_addoption(parser: pytest.Parser) -> None:
    """Declare `--opus-arch` and the two settings."""
    parser.getgroup("opusgen").addoption(
        "--opus-arch",
        action="append",
        default=[],
        metavar="ARCH",
        help="run kernel tests for this arch only; may be repeated (default: the opus_archs setting)",
    )
    parser.addini("opus_archs", "archs for kernel tests (default: the first-class ones and this machine's)", "args")
    parser.addini("opus_specs", "folders of tables to lay over the built-in ones", "paths")


def pytest_configure(config: pytest.Config) -> None:
    """Declare the markers, and refuse an unknown arch before any test runs."""
    config.addinivalue_line("markers", "opus_archs(*names): run this kernel test for these archs only")
    config.addinivalue_line("markers", "opus_needs(*features): run this kernel test for archs with these features")
    if config.getoption("opus_arch"):
        try:
            _names(_model(config), config.getoption("opus_arch"))
        except OpusgenError as error:
            raise pytest.UsageError(f"--opus-arch: {error}") from None


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    """Give a test that uses `opus_arch` one run for each of its archs."""
    if "opus_arch" in metafunc.fixturenames:
        try:
            metafunc.parametrize("opus_arch", _archs_for(metafunc))
        except OpusgenError as error:
            raise pytest.fail.Exception(f"{metafunc.definition.name}: {error}", pytrace=False) from None


@pytest.fixture
def opus_build(opus_arch: str, request: pytest.FixtureRequest) -> Callable[..., "Module"]:
    """`opusgen.harness.build` for each arch in turn. A relative file name starts from the test's folder."""
    from opusgen.harness import build

    def build_for_arch(source: str | Path, **options: Any) -> "Module":
        options.setdefault("specs", request.config.getini("opus_specs"))
        return build(request.path.parent / source, opus_arch, **options)

    return build_for_arch


def _model(config: pytest.Config) -> "Model":
    from opusgen.model import load_model

    return load_model(config.getini("opus_specs"))


def _names(model: "Model", groups: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(model.arch(name).name for group in groups for name in group.split(",")))


def _archs_for(metafunc: pytest.Metafunc) -> list[str]:
    from opusgen.harness.backends import default_archs

    model = _model(metafunc.config)
    chosen = _names(model, metafunc.config.getoption("opus_arch") or metafunc.config.getini("opus_archs"))
    if marker := metafunc.definition.get_closest_marker("opus_archs"):
        chosen = [name for name in _names(model, marker.args) if not chosen or name in chosen]
    elif not chosen:
        chosen = default_archs(model, None)
    needs = [feature for marker in metafunc.definition.iter_markers("opus_needs") for feature in marker.args]
    for feature in needs:
        if feature not in model.feature_rows:
            raise OpusgenError(unknown("feature", feature, model.feature_rows))
    return [name for name in chosen if model.arch(name).has(*needs)]
