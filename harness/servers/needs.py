"""What a server must have, beyond its engine and version."""

from collections.abc import Collection
from dataclasses import dataclass

from harness.engines import Database
from harness.engines.settings import SettingPairs


@dataclass(frozen=True)
class Needs:
    """Cells with equal needs share a server."""

    settings: SettingPairs = ()
    extensions: tuple[str, ...] = ()
    # A search of a dump's text found these, perhaps in a comment. Only the restore shows whether it needs them.
    likely_extensions: tuple[str, ...] = ()
    image: str | None = None


USUAL = Needs()


def missing_extensions(admin: Database, names: Collection[str]) -> list[str]:
    spec = admin.engine.server_spec
    if not (spec and names):
        return []
    with admin.connect() as session:
        return sorted(set(names) - spec.available_extensions(session))


def differing_settings(admin: Database, settings: SettingPairs) -> list[str]:
    """A phrase for each server-wide setting in which the server differs."""
    rules, wanted = admin.engine.server_spec and admin.engine.server_spec.setting_rules, dict(settings)
    if not (rules and settings):
        return []
    return [f"{name} = {value}, not {wanted[name]}" for name, value in rules.differing(admin, wanted).items()]
