"""A real Kafka broker and Kafka Connect with Debezium's connectors, on loopback only."""

import json
import os
import socket
import subprocess
import urllib.request
from pathlib import Path
from typing import Any

from program import wait_until

STARTUP_S = 180


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def java(*arguments: object) -> list[str]:
    return ["java", "-Xmx768m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Duser.timezone=UTC",
            "-cp", os.environ["INTEROP_JARS"] + "/*", *map(str, arguments)]


class Pipeline:
    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self.processes: list[subprocess.Popen[bytes]] = []
        self.port, self.rest = free_port(), free_port()
        self.broker = f"127.0.0.1:{self.port}"
        self.opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def properties(self, name: str, settings: dict[str, object]) -> Path:
        path = self.directory / f"{name}.properties"
        path.write_text("".join(f"{key}={value}\n" for key, value in settings.items()))
        return path

    def launch(self, name: str, command: list[str], port: int) -> None:
        log = self.directory / f"{name}.log"
        with log.open("wb") as output:
            process = subprocess.Popen(command, stdout=output, stderr=output, cwd=self.directory)
        self.processes.append(process)
        wait_until(lambda: process.poll() is not None or is_listening(port), log.read_text, STARTUP_S)
        assert process.poll() is None, log.read_text()[-3000:]

    def start(self) -> None:
        controller = f"127.0.0.1:{free_port()}"
        broker = self.properties("broker", {
            "process.roles": "broker,controller", "node.id": 1, "controller.quorum.voters": f"1@{controller}",
            "listeners": f"PLAINTEXT://{self.broker},CONTROLLER://{controller}",
            "controller.listener.names": "CONTROLLER",
            "log.dirs": self.directory / "topics", "offsets.topic.replication.factor": 1,
            "offsets.topic.num.partitions": 1,
            "group.initial.rebalance.delay.ms": 0})
        subprocess.run(java("kafka.tools.StorageTool", "format", "-t", "Y2Rjc2NvcGUtaW50ZXJvcA", "-c", broker),
                       check=True, capture_output=True)
        self.launch("broker", java("kafka.Kafka", broker), self.port)
        converter = "org.apache.kafka.connect.json.JsonConverter"
        worker = self.properties("connect", {
            "bootstrap.servers": self.broker, "listeners": f"http://127.0.0.1:{self.rest}",
            "plugin.discovery": "service_load",
            "key.converter": converter, "value.converter": converter, "offset.flush.interval.ms": 300,
            "offset.storage.file.filename": self.directory / "offsets"})
        self.launch("connect", java("org.apache.kafka.connect.cli.ConnectStandalone", worker), self.rest)
        wait_until(lambda: "Kafka Connect started" in self.log(), self.log, STARTUP_S)

    def log(self) -> str:
        return (self.directory / "connect.log").read_text()

    def request(self, method: str, path: str, body: object = None) -> Any:
        request = urllib.request.Request(f"http://127.0.0.1:{self.rest}/connectors/{path}", json.dumps(body).encode()
                                         if body else None,
                                         {"Content-Type": "application/json"}, method=method)
        try:
            with self.opener.open(request) as response:
                return json.loads(response.read() or "null")
        except urllib.error.HTTPError as error:
            raise AssertionError(error.read().decode()) from error

    def connect(self, name: str, settings: dict[str, object]) -> dict[str, str]:
        """All its tables go to the topic of its name, in their order. Gives the whole configuration."""
        config = {key: str(value) for key, value in {
            "topic.prefix": name, "poll.interval.ms": 20, "transforms": "gather",
            "transforms.gather.type": "org.apache.kafka.connect.transforms.RegexRouter",
            "transforms.gather.regex": ".*", "transforms.gather.replacement": name, **settings}.items()}
        self.request("PUT", f"{name}/config", config)
        return config

    def task(self, name: str) -> dict[str, str]:
        return dict(next(iter(self.request("GET", f"{name}/status")["tasks"]), {"state": "NONE"}))

    def kcat(self, topic: str, *options: str) -> bytes:
        return subprocess.run(["kcat", "-C", "-e", "-q", "-X", "fetch.wait.max.ms=20", "-b", self.broker, "-t", topic,
                               *options],
                              capture_output=True, timeout=60).stdout

    def wait_for(self, topic: str, text: str) -> None:
        wait_until(lambda: text.encode() in self.kcat(topic) or self.task(topic)["state"] == "FAILED",
                   lambda: self.log()[-3000:], STARTUP_S)
        assert self.task(topic)["state"] != "FAILED", self.task(topic)["trace"]

    def console(self, topic: str, **properties: str) -> bytes:
        """As a user would copy it from a terminal, with the closing line."""
        count = self.kcat(topic, "-f", "x").count(b"x")
        options = [word for key, value in properties.items()
                   for word in ("--property", f"{key.replace('_', '.')}={value}")]
        command = java("-Dorg.slf4j.simpleLogger.defaultLogLevel=off",
                       "org.apache.kafka.tools.consumer.ConsoleConsumer", "--bootstrap-server", self.broker,
                       "--topic", topic,
                       "--from-beginning", "--max-messages", count, *options)
        return subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, check=True,
                              timeout=STARTUP_S).stdout

    def stop(self) -> None:
        for process in reversed(self.processes):
            process.kill()
            process.wait()
