"""Give each set of needs a server: the run's usual one if that will do, or else one that is started for them."""

import logging
from collections.abc import Callable, Sequence

from harness.engines import Database, Engine
from harness.engines.settings import SettingPairs
from harness.errors import HarnessError, UnavailableError
from harness.servers.keeper import Server
from harness.servers.needs import Needs, differing_settings, missing_extensions

logger = logging.getLogger(__name__)


def server_with(needs: Needs, start: Callable[[Needs], Server]) -> Server:
    """Only a running server can say which settings are server-wide, so the usual one always starts."""
    usual = start(Needs(image=needs.image))
    if usual.admin is None:
        return usual
    admin = usual.admin
    settings = _server_wide(admin, needs.settings)
    differing = differing_settings(admin, settings)
    if not usual.host.is_ours:
        _check_named(admin, differing, missing_extensions(admin, needs.extensions))
        return usual

    assert admin.engine.server_spec
    installable = admin.engine.server_spec.extension_packages
    wanted = {*needs.extensions, *needs.likely_extensions}
    required = {name for name in wanted if name in needs.extensions or name in installable}
    missing = set(missing_extensions(admin, wanted))

    def start_with(extensions: set[str]) -> Server:
        if not (differing or missing & extensions):
            return usual
        return start(Needs(settings, tuple(sorted(extensions)), image=needs.image))

    if wanted != required:
        try:
            return start_with(wanted)
        except UnavailableError as error:
            logger.info("Going on without the extension %s. %s", ", ".join(sorted(missing - required)), error)
    try:
        return start_with(required)
    except UnavailableError as error:
        # The engine itself is there, so the run may not pass over these cells as it does over a missing engine.
        if lacking := sorted(missing & required):
            raise HarnessError(f"{error}\n{_way_to_get(admin.engine, lacking, is_named=False)}") from None
        raise HarnessError(str(error)) from None


def _way_to_get(engine: Engine, extensions: Sequence[str], is_named: bool) -> str:
    """What to do about extensions that a server lacks."""
    assert engine.server_spec
    variable = engine.url_variable
    is_installable = all(name in engine.server_spec.extension_packages for name in extensions)
    if is_named and is_installable:
        return f"Install it on the server in {variable}, or unset that variable, so that the harness installs it."
    if is_named:
        return f"Install it on the server in {variable}, or name a server that has it."
    own = (
        f"Set {variable} to a server that has it, put the binaries of such a server on PATH, or name a container "
        f'image that has it in the suite: images = {{ {engine.name} = "NAME:TAG" }}.'
    )
    if is_installable:
        return f"{own} The provider conda installs it too, where conda-forge has a build for this version."
    return own


def _server_wide(admin: Database, settings: SettingPairs) -> SettingPairs:
    rules = admin.engine.server_spec and admin.engine.server_spec.setting_rules
    if not (rules and settings):
        return ()
    names = rules.server_wide(admin, dict(settings))
    return tuple((name, value) for name, value in settings if name in names)


def _check_named(admin: Database, differing: Sequence[str], missing: Sequence[str]) -> None:
    variable = admin.engine.url_variable
    if differing:
        raise HarnessError(
            f"The server in {variable} differs from the posture: it has {'; '.join(differing)}. Change that on the "
            f"server, or unset {variable}, so that the harness starts a server with the posture's settings."
        )
    if missing:
        way_out = _way_to_get(admin.engine, missing, is_named=True)
        raise HarnessError(f"The suite names the extension {', '.join(missing)}, which the server lacks. {way_out}")
