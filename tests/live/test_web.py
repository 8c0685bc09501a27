"""The metrics port: TLS, passwords and limits."""

import base64
import contextlib
import http.client
import socket
import ssl
import subprocess
from concurrent.futures import ThreadPoolExecutor

import harness
import monitoring
import pytest
from live.marks import live

pytestmark = live

TLS = "tls_server_config:\n  cert_file: server.crt\n  key_file: server.key\n"


def certify(folder, name):
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test"
    command += f" -addext subjectAltName=IP:127.0.0.1 -keyout {name}.key -out {name}.crt"
    subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)


def users(password):
    line = subprocess.check_output(["htpasswd", "-nbB", "prom", password], text=True)
    return "basic_auth_users:\n  " + line.strip().replace(":", ": ") + "\n"


@pytest.fixture
def options(tmp_path):
    for name in ("server", "client"):
        certify(tmp_path, name)
    with harness.own_cgroup() as idle:
        yield "--cgroup", idle, "--web.config.file", tmp_path / "web.yaml"


def status(agent, folder, path="/metrics", login=None, certificate=None):
    context = ssl.create_default_context(cafile=folder / "server.crt")
    if certificate:
        context.load_cert_chain(folder / f"{certificate}.crt", folder / f"{certificate}.key")
    headers = {"Authorization": b"Basic " + base64.b64encode(login.encode())} if login else {}
    client = http.client.HTTPSConnection("127.0.0.1", agent.port, context=context, timeout=10)
    with contextlib.closing(client), contextlib.suppress(ssl.SSLError, ConnectionError):
        client.request("GET", path, headers=headers)
        return client.getresponse().status


def test_tls_with_passwords_and_their_renewal(options, tmp_path):
    (config := tmp_path / "web.yaml").write_text(TLS + users("pass:wörd"))
    with harness.serve(*options) as agent:
        harness.wait_for(lambda: status(agent, tmp_path, "/readyz") == 200, "/readyz")
        assert status(agent, tmp_path, login="prom:pass:wörd") == 200
        for login in (None, "prom:pass", "other:pass:wörd", "prom"):
            assert status(agent, tmp_path, login=login) == 401
        with pytest.raises(ConnectionError):
            agent.get("/metrics")

        config.write_text(TLS)
        harness.wait_for(lambda: "keeping the old web config" in agent.log.read_text(), "a refusal")
        assert status(agent, tmp_path) == 401

        certify(tmp_path, "server")
        config.write_text(TLS + users("new"))
        harness.wait_for(lambda: status(agent, tmp_path, login="prom:new") == 200, "the renewal")
        assert status(agent, tmp_path, login="prom:pass:wörd") == 401


def test_prometheus_scrapes_with_a_client_certificate(options, tmp_path):
    checks = "  client_auth_type: RequireAndVerifyClientCert\n  client_ca_file: client.crt\n"
    text = (TLS + checks + users("secret")).replace("\n", "\r\n")
    (tmp_path / "web.yaml").write_text("\ufeff" + text)
    files = {"ca_file": "server.crt", "cert_file": "client.crt", "key_file": "client.key"}
    login = {"username": "prom", "password": "secret"}
    with (
        harness.serve(*options) as agent,
        monitoring.prometheus(tmp_path, agent.port, scheme="https", tls_config=files, basic_auth=login) as query,
    ):
        assert status(agent, tmp_path, login="prom:secret") is None
        assert status(agent, tmp_path, login="prom:secret", certificate="server") is None
        harness.wait_for(lambda: query("linewatch_build_info"), "a scrape", 30)


@pytest.mark.parametrize(
    "text, cause",
    [
        (TLS.replace("server.key", "client.key"), "not that of the certificate"),
        (TLS.replace("server.key", "missing"), "No such file"),
        (TLS.replace("server.crt", "server.key"), "no certificate"),
        (TLS.replace("key_file", "keyfile"), "Did you mean key_file?"),
        (TLS + "  client_ca_file: client.crt\n", "client_auth_type"),
        (TLS + "  min_version: 1.2\n", "TLS12"),
        ("basic_auth_users:\n  prom: secret\n", "not a bcrypt hash"),
        ("basic_auth_user:\n  prom: secret\n", "Did you mean basic_auth_users?"),
    ],
    ids=lambda value: value[-20:],
)
def test_a_bad_file_opens_no_port(options, tmp_path, text, cause):
    (tmp_path / "web.yaml").write_text(text)
    result = harness.linewatch("serve", "--listen", "127.0.0.1:0", *options, timeout=10)
    assert result.returncode == 2 and "web.yaml:" in result.stderr and cause in result.stderr
    assert "secret" not in result.stderr


@pytest.fixture(scope="module")
def agent():
    with harness.own_cgroup() as idle, harness.serve("--cgroup", idle) as agent:
        yield agent


def answer_to(agent, request):
    with socket.create_connection(("127.0.0.1", agent.port), 20) as client:
        with contextlib.suppress(ConnectionError):
            client.sendall(request)
            return client.recv(12)
        return b""


@pytest.mark.parametrize(
    "request_, answers",
    [
        (b"GET /views HTTP/1.1\r\n\r\n", [b"HTTP/1.1 404"]),
        (b"POST /metrics HTTP/1.1\r\nContent-Length: 9999999999\r\n\r\n", [b"HTTP/1.1 405"]),
        (b"GET /metrics HTTP/1.1\r\n" + b"A: b\r\n" * 200_000 + b"\r\n", [b"HTTP/1.1 400", b""]),
        (b"GET /" + b"a" * 1_000_000, [b"HTTP/1.1 414", b""]),
        (b"GET /metrics HTTP/1.1\r\nA", [b"HTTP/1.1 400", b""]),
    ],
    ids=["other path", "post", "many headers", "long path", "never finished"],
)
def test_other_requests_are_refused(agent, request_, answers):
    assert answer_to(agent, request_) in answers
    assert agent.get("/metrics")[0] == 200


def test_idle_clients_do_not_keep_a_scrape_out(agent):
    with contextlib.ExitStack() as stack:
        for _ in range(60):
            stack.enter_context(socket.create_connection(("127.0.0.1", agent.port))).send(b"G")
        assert agent.get("/metrics")[0] == 200


def test_a_hundred_scrapers_at_once(agent):
    with ThreadPoolExecutor(100) as pool:
        answers = list(pool.map(agent.get, ["/metrics"] * 500))
    assert all(code == 200 and "linewatch_build_info{" in body for code, body in answers)


def test_the_agent_drops_the_capabilities_that_it_does_not_need(agent):
    dac_override, net_admin, sys_module, bpf = 1, 12, 16, 39
    held = harness.capabilities(agent.process.pid)
    assert bpf in held and not held & {dac_override, net_admin, sys_module} and len(held) <= 13
