"""A launch in its image: `docker run`, a compose service and a Kubernetes Deployment."""

import json
import re
import shlex
from collections.abc import Iterable

from msgspec import Struct

from kvgui.recipes.launch import Launch
from kvgui.recipes.writing.shells import commented

_THIS_COMPUTER = "127.0.0.1"  # no key is written, so the port is not opened to the network


class Container(Struct, frozen=True):
    launch: Launch  # its words are the arguments of the image's own program
    port: int
    downloads: str  # the folder in which the image keeps the models that it fetches

    @property
    def published_port(self) -> str:
        return f"{_THIS_COMPUTER}:{self.port}:{self.port}"


def as_docker_run(container: Container) -> str:
    launch = container.launch
    lines = [
        ["docker", "run", "--rm", "--gpus", str(launch.gpus), "--ipc=host", "-p", container.published_port],
        ["-v", f"models:{container.downloads}"],
        *(["-e", f"{name}={value}"] for name, value in launch.variables.items()),
        [launch.image],
        *_by_flag(launch.words),
    ]
    return commented(launch, " \\\n  ".join(map(shlex.join, lines)))


def as_compose(container: Container) -> str:
    launch = container.launch
    words = (word.replace("$", "$$") for word in launch.words)
    variables = [
        f"      {name}: {_scalar(value.replace('$', '$$'))}" for name, value in launch.variables.items()
    ]
    lines = [
        "services:",
        f"  {launch.name}:",
        f"    image: {launch.image}",
        "    command:",
        *(f"      - {_scalar(word)}" for word in words),
        *(["    environment:", *variables] if variables else []),
        "    ports:",
        f"      - {_scalar(container.published_port)}",
        "    ipc: host",
        "    volumes:",
        f"      - models:{container.downloads}",
        "    deploy:",
        "      resources:",
        "        reservations:",
        "          devices:",
        "            - driver: nvidia",
        f"              count: {launch.gpus}",
        "              capabilities: [gpu]",
        "volumes:",
        "  models:",
    ]
    return commented(launch, "\n".join(lines))


def as_kubernetes(container: Container) -> str:
    launch = container.launch
    variables = [
        f"            - name: {name}\n              value: {_pod_scalar(value)}"
        for name, value in launch.variables.items()
    ]
    lines = [
        "apiVersion: apps/v1",
        "kind: Deployment",
        "metadata:",
        f"  name: {launch.name}",
        "spec:",
        "  replicas: 1",
        "  selector:",
        "    matchLabels:",
        f"      app: {launch.name}",
        "  template:",
        "    metadata:",
        "      labels:",
        f"        app: {launch.name}",
        "    spec:",
        "      enableServiceLinks: false  # a Service's variables could be taken for the engine's own",
        "      containers:",
        f"        - name: {launch.name}",
        f"          image: {launch.image}",
        "          args:",
        *(f"            - {_pod_scalar(word)}" for word in launch.words),
        *(["          env:", *variables] if variables else []),
        "          ports:",
        f"            - containerPort: {container.port}",
        "          resources:",
        "            limits:",
        f"              nvidia.com/gpu: {launch.gpus}",
        "          volumeMounts:",
        "            - name: shared-memory",
        "              mountPath: /dev/shm",
        "      volumes:",
        "        - name: shared-memory",
        "          emptyDir:",
        "            medium: Memory",
    ]
    return commented(launch, "\n".join(lines))


def _by_flag(words: Iterable[str]) -> list[list[str]]:
    lines: list[list[str]] = []
    for word in words:
        if not lines or word.startswith("--"):
            lines.append([])
        lines[-1].append(word)
    return lines


def _scalar(text: str) -> str:
    """A JSON string is a YAML one, and is never taken for a number or a boolean."""
    return json.dumps(text, ensure_ascii=False)


def _pod_scalar(text: str) -> str:
    """Kubernetes fills in `$(NAME)`, and takes `$$` for `$`."""
    return _scalar(re.sub(r"\$(?=[$(])", "$$", text))
