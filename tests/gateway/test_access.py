import subprocess
from contextlib import suppress

import grpc
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection_pb2, reflection_pb2_grpc

from ghostlab import Client
from ghostlab_client.client import connect
from ghostlab_formats.errors import HarnessError, UsageError
from ghostlab_formats.security.secrets import Secrets
from ghostlab_runtime.run_store import RunStore
from ghostlab_runtime.settings import Settings
from ghostlab_wire.v1 import events_pb2, gateway_pb2, planner_pb2
from support.gateway import check_request, gateway

METHODS = [method.name for method in gateway_pb2.DESCRIPTOR.services_by_name["GatewayService"].methods]
WRITES = {name for name in METHODS if name.startswith("Submit")} | {"RenewRun", "CancelRun", "AnswerAction", "PutBlob"}
CHECK = "type.googleapis.com/ghostlab_wire.v1.CheckRequest"


def check_with_header(json):
    return {"type_url": CHECK, "value": planner_pb2.CheckRequest(header={"json": json}).SerializeToString()}


async def status_of(address, method, token):
    async with grpc.aio.insecure_channel(address) as channel:
        metadata = [("authorization", f"Bearer {token}")] if token is not None else []
        # Not as a stream of requests: gRPC reports a refusal that crosses a later write as INTERNAL.
        call = channel.unary_stream(f"/ghostlab_wire.v1.GatewayService/{method}")(b"", metadata=metadata)
        with suppress(grpc.RpcError):
            async for _ in call:
                pass
        return await call.code()


@pytest.mark.parametrize("token", [None, "", "write", "writer2"])
async def test_no_call_works_without_a_known_token(token):
    async with gateway() as lab:
        assert {await status_of(lab.address, method, token) for method in METHODS} == {grpc.StatusCode.UNAUTHENTICATED}


async def test_a_read_only_token_starts_and_stops_nothing():
    async with gateway() as lab:
        statuses = {method: await status_of(lab.address, method, "reader") for method in METHODS}
    assert {method for method, code in statuses.items() if code == grpc.StatusCode.PERMISSION_DENIED} == WRITES
    assert statuses["ListRuns"] == grpc.StatusCode.OK


async def test_health_is_open_and_reflection_needs_a_token():
    async with gateway() as lab, grpc.aio.insecure_channel(lab.address) as channel:
        health = await health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest())
        assert health.status == health.SERVING
        reflect = reflection_pb2_grpc.ServerReflectionStub(channel).ServerReflectionInfo
        question = [reflection_pb2.ServerReflectionRequest(list_services="")]
        assert await reflect().code() == grpc.StatusCode.UNAUTHENTICATED
        answer = await reflect(iter(question), metadata=[("authorization", "Bearer reader")]).read()
        assert "ghostlab_wire.v1.GatewayService" in [each.name for each in answer.list_services_response.service]


async def test_tls(tmp_path):
    key, cert = tmp_path / "key.pem", tmp_path / "cert.pem"
    subject = ["-subj", "/CN=lab", "-addext", "subjectAltName=IP:127.0.0.1"]
    command = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-keyout", key, "-out", cert, *subject]
    subprocess.run(command, check=True, capture_output=True)
    async with gateway({"tls_cert_file": cert, "tls_key_file": key}, ca_file=cert) as lab:
        async with lab.client() as client:
            assert await client.runs() == []
        async with Client(lab.address, token="writer") as plain:
            with pytest.raises(HarnessError, match="whether the lab uses TLS"):
                await plain.runs()


@pytest.mark.parametrize(
    ("request_", "message"),
    [
        (check_request(backend="local", image="mine"), "refuses the sandbox `local`"),
        (check_request(), "as an image .* as uploads .* or as a URL"),
        (check_request(image="mine", allowed_hosts=["other.test"]), "may not connect to https://other.test:443"),
        (check_request(url="http://127.0.0.1:9/mcp"), "may not connect to http://127.0.0.1:9"),
    ],
)
async def test_a_shared_lab_refuses_at_submission(request_, message):
    async with gateway(shared=True, allow_local=False, allowed_urls=["https://*.example.test"]) as lab:
        with pytest.raises(UsageError, match=message):
            await lab.lab().submit(request_)
        async with lab.client() as client:
            assert await client.runs() == []


@pytest.mark.parametrize(
    ("url", "allowed"),
    [
        ("https://api.example.test/mcp", True),
        ("https://API.example.test:443/mcp", True),
        ("http://api.example.test/mcp", False),
        ("https://api.example.test:8443/mcp", False),
        ("https://api.example.test.other.test/", False),
        ("https://api.example.test@other.test/", False),
        ("https://other.test\\@api.example.test/", False),
        ("https://other.test/.example.test", False),
        ("file:///tmp/api.example.test", False),
    ],
)
def test_the_url_allowlist(url, allowed):
    settings = Settings(shared=True, allowed_urls=["https://*.example.test"])
    if allowed:
        assert settings.check_url(url) is None
    else:
        with pytest.raises(UsageError):
            settings.check_url(url)


@pytest.mark.parametrize("size", [2_000, 3_000_000])
async def test_a_large_request_is_refused(size):
    async with gateway(max_request_size=1000) as lab:
        with pytest.raises(UsageError, match="GHOSTLAB_MAX_REQUEST_SIZE"):
            await lab.lab().submit(check_request(command="x" * size))


async def test_a_large_upload_is_refused():
    async with gateway(max_artifact_size=1000) as lab:
        assert await lab.lab().read_blob(await lab.lab().upload(b"x" * 1000)) == b"x" * 1000
        with pytest.raises(UsageError, match="GHOSTLAB_MAX_ARTIFACT_SIZE"):
            await lab.lab().upload(b"x" * 20_000_000)


@pytest.mark.parametrize(
    ("token", "cause"), [("nobody", "does not know this token"), ("reader", "read-only"), ("writer", "1,000 bytes")]
)
async def test_a_refused_upload_names_its_cause_at_the_first_try(token, cause, monkeypatch):
    monkeypatch.setenv("GHOSTLAB_PATIENCE_SECONDS", "0")
    async with gateway(max_artifact_size=1000) as lab:
        monkeypatch.setattr("ghostlab_client.connection._FIRST_CONTACT_SECONDS", 0)
        uploader, content = lab.lab(token), b"x" * 30_000_000
        for _ in range(30):
            with pytest.raises(UsageError, match=cause):
                await uploader.upload(content)


async def test_the_gateway_holds_any_client_to_the_upload_limit():
    async with gateway(max_artifact_size=1000) as lab:
        connection = lab.lab().connection
        call = connection.stub.PutBlob(metadata=connection.metadata)
        assert (await call.initial_metadata())["ghostlab-upload-limit"] == "1000"
        await call.write(gateway_pb2.PutBlobRequest(chunk=b"x" * 1001))
        assert await call.code() == grpc.StatusCode.INVALID_ARGUMENT


async def test_too_many_secrets_are_refused():
    secrets = Secrets({"KEY": "x" * 70_000})
    secrets.take("KEY")
    async with gateway() as lab:
        with pytest.raises(UsageError, match="secrets may hold"):
            await lab.lab().submit(check_request(), secrets=secrets)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({}, "no operation"),
        ({"message": {"type_url": "/ghostlab_wire.v1.Access"}}, "no operation"),
        ({"operation": "planner.check", "request": b"{}"}, "older than the lab"),
        ({"message": {"type_url": CHECK, "value": b"\xff"}}, "not valid protobuf"),
        ({"message": check_with_header(b"{")}, "not JSON"),
        ({"message": check_with_header(b"[" * 100_000)}, "nested too deeply"),
        ({"message": {"type_url": CHECK}}, "header: Field required"),
        ({"run_id": "a.b"}, "letters, digits and dashes"),
    ],
)
async def test_a_malformed_submission_is_explained(fields, message):
    async with gateway() as lab:
        connection = lab.lab().connection
        with pytest.raises(UsageError, match=message):
            await connection.call(connection.stub.SubmitRun, gateway_pb2.SubmitRunRequest(**fields))


async def test_a_client_cannot_write_a_result_of_a_service():
    async with gateway() as lab:
        run_store, connection = RunStore(lab.bus, "run"), lab.lab().connection
        await run_store.emit(events_pb2.Event(run_started={}), "")
        with pytest.raises(UsageError, match="has not asked"):
            await connection.call(connection.stub.AnswerAction, gateway_pb2.AnswerActionRequest(run_id="run"))
        assert await run_store.result("") is None


@pytest.mark.parametrize("patience", ["2m", "nan", "-1"])
async def test_a_patience_that_is_no_number_of_seconds_is_explained(monkeypatch, patience):
    monkeypatch.setenv("GHOSTLAB_PATIENCE_SECONDS", patience)
    with pytest.raises(UsageError, match="number of seconds"):
        connect("127.0.0.1:1")


def test_a_missing_ca_file_is_explained(tmp_path):
    with pytest.raises(UsageError, match="GHOSTLAB_CA_FILE"):
        connect("127.0.0.1:1", ca_file=tmp_path / "ca.crt")


@pytest.mark.parametrize("address", ["localhost", "ftp://localhost:1", "localhost:port", ":1"])
def test_a_malformed_address_is_explained(address):
    with pytest.raises(UsageError, match="Write HOST:PORT"):
        connect(address)
