"""Which provider and which versions a run asks for."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Self

from harness.errors import InputError, unknown
from harness.options import PROVIDERS


@dataclass(frozen=True)
class ServerOptions:
    provider: str = "auto"
    versions: dict[str, str] = field(default_factory=dict)
    keep: bool = False

    def of(self, label: str) -> Self:
        """For one engine, whose label may name a version."""
        name, _, version = label.partition("@")
        return replace(self, versions={name: version}) if version else self

    @classmethod
    def parse(cls, provider: str, versions: Iterable[str], keep: bool = False) -> Self:
        from harness.engines import get_engine

        if provider not in PROVIDERS:
            raise unknown("server provider", provider, PROVIDERS)
        chosen = {}
        for text in versions:
            engine, _, version = text.partition("=")
            spec = get_engine(engine).server_spec
            if not (spec and spec.takes_version(version)):
                raise InputError(
                    f"{text!r} is no server version. Write postgres=16, mysql=8.0 or libsql-remote=v0.24.32."
                )
            chosen[engine] = version
        return cls(provider, chosen, keep)
