"""Run a server in the engine's official image, through testcontainers."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from harness.engines import Database, Engine
from harness.errors import UnavailableError, missing_extra
from harness.servers.running import Running, wait_for

_LOOPBACK = "127.0.0.1"
_SIGNS_OF_DOCKER = (
    "/var/run/docker.sock",
    "~/.docker/run/docker.sock",
    "~/.docker/contexts",
    "~/.testcontainers.properties",
)


@contextmanager
def started(engine: Engine, version: str, password: str, keep: bool) -> Iterator[Running]:
    recipe = engine.recipe
    assert recipe
    if keep:
        raise UnavailableError("a container's databases cannot be kept.")
    if not os.environ.get("DOCKER_HOST") and not any(
        os.access(Path(s).expanduser(), os.F_OK) for s in _SIGNS_OF_DOCKER
    ):
        raise UnavailableError("Docker is not running: there is no socket, and DOCKER_HOST is not set.")
    try:
        from testcontainers.core.config import testcontainers_config
        from testcontainers.core.container import DockerContainer
    except ImportError:
        raise missing_extra("A container", "containers") from None
    # Its reaper listens on every interface, and our keeper already outlives a killed run.
    testcontainers_config.ryuk_disabled = True
    environment, arguments = recipe.container(password)
    with ExitStack() as stack:
        try:
            container: Any = DockerContainer(f"{recipe.image}:{version}", env=environment).with_command(arguments)
            stack.callback(container.stop)
            # `with_bind_ports` takes no address; Docker's client reads this pair as one, with any free port.
            container.ports[f"{engine.default_port}/tcp"] = (_LOOPBACK, None)
            if container.get_docker_client().host() not in ("localhost", _LOOPBACK):
                raise UnavailableError("Docker runs on another host, and the harness's servers use loopback only.")
            container.start()
            port = int(container.get_exposed_port(engine.default_port))
        except UnavailableError:
            raise
        except Exception as error:  # from Docker's client, requests or testcontainers
            raise UnavailableError(" ".join(str(error).replace(password, "***").split())[:400]) from None
        admin = Database(engine.name, recipe.admin_url(_LOOPBACK, port, password))
        wait_for(admin, lambda: _last_words(container))
        yield Running(admin, disposable=True)


def _last_words(container: Any) -> str | None:
    container.reload()
    return b" ".join(container.get_logs()).decode(errors="replace")[-800:] if container.status == "exited" else None
