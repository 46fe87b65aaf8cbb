"""No Docker engine is used. Compose reads the file, and its commands run as plain processes."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import zipfile
from contextlib import ExitStack
from pathlib import Path

import httpx2
import psycopg
from psycopg import sql

from retally.audits.workspace import Location, Workspace
from tests.deployment.processes import Process, finished
from tests.support.app import App, as_parts
from tests.support.needs import ROOT, missing
from tests.support.postgres import Postgres, free_port
from tests.support.server import until
from tests.support.studies import FILL_TICKET, jsonl, quiz_rows, triage

PASSWORD = "p@ss/w:rd%20 #1"
PATH = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"

# Runs here what `docker compose exec` or `run` would run in a container. The test does the `up`.
DOCKER = """
docker() {
  test "$2" = up && return
  shift 2
  while [[ $1 == -* ]]; do shift; done
  shift
  "$@"
}
"""


def instructions(name):
    lines = (ROOT / "Dockerfile").read_text().replace("\\\n", " ").splitlines()
    return [shlex.split(line)[1:] for line in lines if line.startswith(f"{name} ")]


def configure(folder, **settings):
    """`docker compose config`, with these settings in .env."""
    program = shutil.which(
        "docker-compose", path=f"{ROOT / '.tools/compose/bin'}{os.pathsep}{PATH}"
    )
    if not program:
        missing("docker-compose is not installed")
    shutil.copy(ROOT / "docker-compose.yml", folder)
    (folder / ".env").write_text("".join(f"{key}='{value}'\n" for key, value in settings.items()))
    command = [program, "config", "--format", "json"]
    return subprocess.run(command, cwd=folder, env={"HOME": folder}, capture_output=True, text=True)


def run_documented(heading, folder, env):
    section = (ROOT / "docs/deployment.md").read_text().partition(f"\n## {heading}\n")[2]
    script = DOCKER + re.search(r"```sh\n(.*?)```", section, re.DOTALL)[1]
    done = subprocess.run(
        ["bash", "-ec", script], cwd=folder, env=env, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr


class Stack(ExitStack):
    """The services of the file, with new volumes. Only addresses and paths are changed."""

    def __init__(self, folder):
        super().__init__()
        self._data = folder / "data"
        self._data.mkdir(parents=True)
        done = configure(folder, POSTGRES_PASSWORD=PASSWORD, RETALLY_PORT=free_port())
        self._services = json.loads(done.stdout)["services"]

    def start_postgres(self):
        self._postgres = self.enter_context(Postgres())
        given = self._services["postgres"]["environment"]
        user, database = (sql.Identifier(given[f"POSTGRES_{key}"]) for key in ("USER", "DB"))
        with psycopg.connect(self._postgres.url("postgres"), autocommit=True) as connection:
            connection.execute(sql.SQL("CREATE DATABASE {}").format(database))
            password = given["POSTGRES_PASSWORD"]
            connection.execute(sql.SQL("ALTER ROLE {} PASSWORD {}").format(user, password))
            rules = "host all all 127.0.0.1/32 scram-sha-256\n"
            (self._postgres.folder / "data/pg_hba.conf").write_text(rules)
            connection.execute("SELECT pg_reload_conf()")

    def env(self, service):
        image = dict(pair.split("=", 1) for pair in instructions("ENV")[-1])
        env, port = image | self._services[service]["environment"], str(self._postgres.port)
        address = env.get("RETALLY_DATABASE", "").replace("@postgres:5432", f"@127.0.0.1:{port}")
        return env | {
            "PATH": f"{self._postgres.programs}{os.pathsep}{PATH}",
            "PGHOST": "127.0.0.1",
            "PGPORT": port,
            "RETALLY_DATABASE": address,
            "RETALLY_DATA": str(self._data),
            "RETALLY_HOST": "127.0.0.1",
            "HF_HOME": str(self._data.with_name("models")),
        }

    def start(self, service):
        return self.enter_context(Process(self._services[service]["command"], self.env(service)))

    def is_healthy(self, service):
        form, *command = self._services[service]["healthcheck"]["test"]
        assert form == "CMD"
        return subprocess.run(command, env=self.env(service), capture_output=True).returncode == 0

    def client(self):
        url = self.env("app")["RETALLY_URL"]
        return self.enter_context(httpx2.Client(base_url=url, timeout=120, trust_env=False))


def test_compose_accepts_the_file_but_not_without_a_password(tmp_path):
    for settings in ({}, {"POSTGRES_PASSWORD": ""}):
        refused = configure(tmp_path, **settings)
        assert (refused.returncode, "POSTGRES_PASSWORD" in refused.stderr) == (1, True)
    done = configure(tmp_path, POSTGRES_PASSWORD="x", RETALLY_OIDC_NAME="Campus ID")
    assert (done.returncode, done.stderr) == (0, "")
    app, postgres, worker = (s for _, s in sorted(json.loads(done.stdout)["services"].items()))
    assert [port["host_ip"] for port in app["ports"]] == ["127.0.0.1"]
    assert not {"ports", "container_name"} & {*worker, *postgres}
    assert app["volumes"] == worker["volumes"]
    assert worker["extra_hosts"] == ["host.docker.internal=host-gateway"]
    image = dict(pair.split("=", 1) for pair in instructions("ENV")[-1])
    assert {v["target"] for v in app["volumes"]} == {image["RETALLY_DATA"], image["HF_HOME"]}
    assert app["environment"]["RETALLY_OIDC_NAME"] == "Campus ID"


def test_the_dockerfile_drops_root_and_copies_all_that_the_package_is_built_from(tmp_path):
    assert int(instructions("USER")[-1][0]) > 0
    let_in = re.findall(r"^!(.+)", (ROOT / ".dockerignore").read_text(), re.MULTILINE)
    copied = [name for c in instructions("COPY") if not c[0].startswith("--") for name in c[:-1]]
    assert sorted(copied) == sorted(let_in)
    for name in copied:
        (shutil.copytree if (ROOT / name).is_dir() else shutil.copy)(ROOT / name, tmp_path / name)
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel"], cwd=tmp_path, check=True
    )
    with zipfile.ZipFile(next(tmp_path.glob("dist/*.whl"))) as wheel:
        assert "retally/_bundled/templates/signin.html" in wheel.namelist()


def test_the_services_work_together_and_their_backup_restores_to_an_audit_that_verifies(tmp_path):
    with Stack(tmp_path / "old") as old:
        old.start_postgres()
        assert old.is_healthy("postgres")
        assert not old.is_healthy("app")
        app, worker, client = old.start("app"), old.start("worker"), old.client()
        assert client.get(app.link).status_code == 303
        client.post("/account/password", data={"password": PASSWORD})
        client.post("/api/v1/audits", files=as_parts(triage()))
        finished(client)
        client.post("/api/v1/audits/1/amendments", content=FILL_TICKET)
        before = finished(client)
        assert before["cells"][0]["recovered"] == 8
        assert old.is_healthy("app")
        assert old.is_healthy("worker")
        assert worker.stop() == 0
        client.post("/api/v1/audits/1/uploads", files=as_parts([jsonl(quiz_rows())]))
        run_documented("Backup", tmp_path, old.env("app"))
    shutil.rmtree(tmp_path / "old")

    with Stack(tmp_path / "new") as new:
        new.start_postgres()
        run_documented("Restore", tmp_path, new.env("app"))
        app, _, client = new.start("app"), new.start("worker"), new.client()
        until(lambda: new.is_healthy("app"))
        assert "/signin/" not in app.printed(r"(?s)(.*Sign in at.*)")
        client.post("/signin", data={"name": "owner", "password": PASSWORD})
        assert client.get("/api/v1/audits/1/matrix", params={"count": 2}).json() == before
        assert finished(client)["outputs"] == 30


def test_a_copy_of_a_sqlite_data_folder_verifies(tmp_path):
    with Workspace(Location(tmp_path / "data")) as workspace, App(workspace) as app:
        app.imported(*triage())
    run_documented("Backup on SQLite", tmp_path, {"PATH": PATH, "RETALLY_DATA": tmp_path / "data"})
