"""Run a server in a container, on the Docker daemon that testcontainers finds."""

import logging
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from http import HTTPStatus
from pathlib import Path
from typing import Any

from harness.engines import Engine, database_at
from harness.errors import UnavailableError, missing_extra
from harness.servers.running import Running, ServerStoppedError, wait_for

logger = logging.getLogger(__name__)

_LOOPBACK = "127.0.0.1"
_ANSWER_SECONDS = 5
_SHARED_MEMORY = "1g"  # Docker's 64 MB is too little for PostgreSQL's parallel queries
_SIGNS_OF_DOCKER = (
    "/var/run/docker.sock",
    "~/.docker/run/docker.sock",
    "~/.docker/contexts",
    "~/.testcontainers.properties",
)


@contextmanager
def started(engine: Engine, image: str, password: str, keep: bool, flags: Sequence[str] = ()) -> Iterator[Running]:
    spec = engine.server_spec
    assert spec
    environment, arguments = spec.container(password)
    inner_port = f"{engine.default_port}/tcp"
    with ExitStack() as stack:
        with _explaining(password):
            docker = stack.enter_context(_docker(keep))
            image = _full_name(image)
            if not docker.api.images(image, quiet=True):
                print(f"Pulling the image {image} ...", file=sys.stderr, flush=True)
                docker.images.pull(image)
            # testcontainers' own class would start a reaper that listens on every interface. Our keeper does its job.
            container = docker.containers.create(
                image,
                [*arguments, *flags],
                environment=environment,
                ports={inner_port: (_LOOPBACK, None)},
                shm_size=_SHARED_MEMORY,
                detach=True,
            )
            stack.callback(_remove, container, password)
            container.start()
            if words := _end_of_log(container):
                raise ServerStoppedError(words)
            port = int(container.ports[inner_port][0]["HostPort"])
        admin = database_at(spec.admin_url(_LOOPBACK, port, password))
        wait_for(admin, partial(_end_of_log, container))
        yield Running(admin, disposable=True, end_of_log=partial(_end_of_log, container))


def has_image(image: str, keep: bool) -> bool:
    """Whether Docker has pulled it. Raises what `started` would, short of starting anything."""
    with _explaining(), _docker(keep, timeout=_ANSWER_SECONDS) as docker:
        return bool(docker.api.images(_full_name(image), quiet=True))


@contextmanager
def _docker(keep: bool, **options: int) -> Iterator[Any]:
    """Docker's client, if the ports that it publishes on loopback can be reached from here."""
    if keep:
        raise UnavailableError("a container's databases cannot be kept.")
    has_signs = any(os.access(Path(sign).expanduser(), os.F_OK) for sign in _SIGNS_OF_DOCKER)
    if not (os.environ.get("DOCKER_HOST") or has_signs):
        raise UnavailableError("Docker is not running: there is no socket, and DOCKER_HOST is not set.")
    try:
        from testcontainers.core.docker_client import DockerClient
    except ImportError:
        raise missing_extra("A container", "containers") from None
    found = DockerClient(**options)
    with closing(found.client):
        if found.host() not in ("localhost", _LOOPBACK):
            raise UnavailableError("Docker runs on another host, and the harness's servers use loopback only.")
        if found.get_connection_mode().name != "docker_host":
            raise UnavailableError(
                "the harness runs inside a container, whose loopback may not be Docker's. If it is, as with Docker "
                "in Docker or the host's network, set TESTCONTAINERS_CONNECTION_MODE=docker_host."
            )
        yield found.client


def _full_name(image: str) -> str:
    from testcontainers.core.config import testcontainers_config

    return f"{testcontainers_config.hub_image_name_prefix}{image}"


@contextmanager
def _explaining(password: str = "") -> Iterator[None]:
    try:
        yield
    except UnavailableError:
        raise
    except Exception as error:  # from Docker's client, requests or testcontainers
        words = " ".join(str(error).split())
        if password:
            words = words.replace(password, "***")
        raise UnavailableError(words[:400]) from None


def _remove(container: Any, password: str) -> None:
    try:
        with _explaining(password):
            container.remove(force=True, v=True)
    except UnavailableError as error:
        name = container.short_id
        print(f"Could not remove the container {name}. Run docker rm --force {name}. {error}", file=sys.stderr)


def _end_of_log(container: Any) -> str | None:
    try:
        container.reload()
        if container.status not in ("exited", "dead"):
            return None
        return " ".join(container.logs().decode(errors="replace").split())[-800:] or "it left no log."
    except OSError as error:  # the errors of Docker's client are of this kind
        if getattr(error, "status_code", None) == HTTPStatus.NOT_FOUND:
            return "its container was removed."
        logger.debug("Docker does not say whether the container is running: %s", error)
        return None
