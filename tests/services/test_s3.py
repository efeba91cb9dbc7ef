import http.client
import json
import os
import pickle
import secrets
import signal
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
import s3fs

import varimp
from tests.services.helpers import Dask, accepts, assert_identical, finish, free_port, listening, until
from tests.studies import SMALL, cli, run
from varimp.store.store import Store

SECRET = secrets.token_hex(16)
PORT = free_port()
URL = "s3://studies/small.zarr"


class Server:
    def __init__(self, spawn, folder):
        self.spawn, self.folder = spawn, folder
        folder.mkdir()
        credentials = [{"accessKey": "tester", "secretKey": SECRET}]
        identity = {
            "name": "tester",
            "credentials": credentials,
            "actions": ["Admin", "Read", "Write", "List"],
        }
        (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
        self.options = [f"-dir={folder}", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false"]
        self.options += [
            "-s3",
            f"-s3.port={PORT}",
            "-s3.port.iceberg=0",
            f"-s3.config={folder}/s3.json",
            "-volume.max=50",
        ]
        self.options += ["-master.volumeSizeLimitMB=64", f"-s3.port.grpc={free_port()}"]
        self.options += [
            f"-{part}.port{kind}={free_port()}"
            for part in ("master", "volume", "filer")
            for kind in ("", ".grpc")
        ]
        self.files = s3fs.S3FileSystem(use_listings_cache=False, skip_instance_cache=True)
        self.start()
        self.files.mkdir("studies")

    def start(self):
        self.process = self.spawn("weed", "server", *self.options)
        until(lambda: accepts(PORT))
        assert {address.ip for address in listening(self.process)} == {"127.0.0.1"}

    def chunks(self):
        return [key for key in self.files.find("studies") if "/values/c." in key and key.endswith(".0")]


@pytest.fixture
def server(spawn, folder, monkeypatch):
    """Credentials lie in a file, as `aws configure` leaves them."""
    (folder / "credentials").write_text(
        f"[default]\naws_access_key_id=tester\naws_secret_access_key={SECRET}\n"
    )
    monkeypatch.setenv("AWS_SHARED_CREDENTIALS_FILE", str(folder / "credentials"))
    monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{PORT}")
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    return Server(spawn, folder / "server")


def test_parts_that_start_together_fill_one_store_and_damage_is_mended(server, spawn, study, undisturbed):
    parts = [spawn("varimp", "run", study, "--store", URL, "--part", f"{part}/3") for part in (1, 2, 3)]
    logs = [finish(part) for part in parts]
    assert_identical(undisturbed, URL)
    flipped, missing = server.chunks()[:2]
    server.files.pipe(flipped, b"\1" + server.files.cat(flipped)[:-1])
    server.files.rm(missing)
    assert cli("status", URL, "--verify").exit_code == 1
    logs.append(finish(spawn("varimp", "run", study, "--store", URL)))
    assert "; 2 of " in logs[-1]
    assert_identical(undisturbed, URL)
    assert Path("small.html").exists()
    stored = b"".join(server.files.cat("studies/small.zarr", recursive=True, on_error="omit").values())
    travelling = pickle.dumps(varimp.open_results(URL))
    assert (
        SECRET.encode() not in stored + travelling + "".join(logs).encode() + Path("small.html").read_bytes()
    )


def test_of_many_writers_of_one_plan_exactly_one_wins(server):
    def join(url, writer):
        return Store(url).ledger.join(lambda entries: None if entries else {"writer": writer})[-1].checksum

    with ThreadPoolExecutor(8) as pool:
        for number in range(8):
            assert len(set(pool.map(join, [f"s3://studies/{number}"] * 8, range(8)))) == 1


def test_run_outlives_a_server_that_goes_away_for_a_while(server, spawn, study, undisturbed):
    dask = Dask(spawn)
    dask.worker()
    driver = dask.run(study, "--store", URL)
    until(server.chunks)
    server.process.send_signal(signal.SIGKILL)
    time.sleep(15)
    server.start()
    finish(driver)
    # The killed server may have lost what it had last acknowledged.
    finish(dask.run(study, "--store", URL))
    assert_identical(undisturbed, URL)


def test_other_contents_and_wrong_credentials_get_clear_messages(server, spawn, study, monkeypatch):
    server.files.pipe("studies/small.zarr/notes.txt", b"mine")
    assert "left untouched" in finish(spawn("varimp", "run", study, "--store", URL), 2)
    assert server.files.find("studies") == ["studies/small.zarr/notes.txt"]
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "tester")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "wrong")
    assert "cannot be read or written" in finish(spawn("varimp", "run", study, "--store", URL), 1)


class Relay(BaseHTTPRequestHandler):
    """Passes requests on to the real server, except as its `fault` says."""

    protocol_version = "HTTP/1.1"

    def relay(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.seen[self.command, self.path] += 1
        fault = self.server.fault(self, self.server.seen[self.command, self.path])
        if isinstance(fault, tuple):
            status, headers = fault[0], []
            content = f"<Error><Code>{fault[1]}</Code><Message>{fault[1]}</Message></Error>".encode()
        else:
            real = http.client.HTTPConnection("127.0.0.1", PORT)
            real.request(self.command, self.path, body, dict(self.headers))
            answer = real.getresponse()
            status, headers, content = answer.status, answer.getheaders(), answer.read()
            real.close()
        self.send_response_only(status)
        sent = {name.title(): value for name, value in headers if name.lower() != "transfer-encoding"}
        for name, value in ({"Content-Length": str(len(content))} | sent).items():
            self.send_header(name, value)
        self.end_headers()
        self.close_connection = fault == "cut"
        self.wfile.write(content[: len(content) // 2] if fault == "cut" else content)

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = relay


@pytest.fixture
def relay(server, folder, monkeypatch):
    """For the programs that a test starts, with a quick study."""
    (folder / "quick.yaml").write_text(json.dumps(SMALL))
    with ThreadingHTTPServer(("127.0.0.1", 0), Relay) as relay:
        relay.seen = Counter()
        relay.environment = os.environ | {"AWS_ENDPOINT_URL": f"http://127.0.0.1:{relay.server_port}"}
        threading.Thread(target=relay.serve_forever, daemon=True).start()
        yield relay
        relay.shutdown()


def run_through(relay, spawn, status=0):
    return finish(spawn("varimp", "run", "quick.yaml", "--store", URL, env=relay.environment), status)


def test_a_run_needs_no_right_to_delete(server, relay, spawn):
    def deletes(request):
        return request.command == "DELETE" or request.path.endswith("?delete")

    relay.fault = lambda request, count: (403, "AccessDenied") if deletes(request) else None
    run_through(relay, spawn)
    assert {command for command, _ in relay.seen} <= {"GET", "HEAD", "PUT"}
    server.files.pipe(server.chunks()[0], b"damaged")
    assert "1 damaged chunk" in run_through(relay, spawn)
    assert_identical(run(SMALL, "fresh"), URL)


def test_conflicts_and_answers_that_break_off_are_tried_again(server, relay, spawn):
    def fault(request, count):
        if request.headers.get("If-None-Match") and "plan-1" in request.path and count <= 2:
            return 409, "ConditionalRequestConflict"
        return "cut" if request.command == "GET" and "/values/c." in request.path and count == 1 else None

    relay.fault = fault
    run_through(relay, spawn)
    assert relay.seen["PUT", "/studies/small.zarr/plan-1/zarr.json"] == 3
    assert_identical(run(SMALL, "fresh"), URL)
    relay.fault = lambda request, count: "cut" if "/values/c." in request.path else None
    assert "cannot be read or written" in run_through(relay, spawn, 1)


def test_a_server_that_ignores_conditions_is_refused_before_any_plan(server, relay, spawn):
    def ignore_the_condition(request, count):
        # The header is signed and cannot be taken out, so the object makes way instead.
        if request.headers.get("If-None-Match") and server.files.exists(request.path):
            server.files.rm_file(request.path)

    relay.fault = ignore_the_condition
    assert "ignores conditional writes" in run_through(relay, spawn, 2)
    assert server.files.find("studies") == ["studies/small.zarr/zarr.json"]
