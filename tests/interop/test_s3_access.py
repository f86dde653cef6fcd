"""Credentials, endpoints and other input that is wrong or must stay hidden."""

import json
import re

import pytest
from proxy import Answer, Proxy, Request, error
from seaweed import HOST, KEY, READER_KEY, READER_SECRET, SECRET, free_ports

WRITE = "insert overwrite table t select 2"
NO_KEYS = {"AWS_ACCESS_KEY_ID": "", "AWS_SECRET_ACCESS_KEY": ""}


@pytest.fixture
def table(lake):
    lake.sql("create table t as select 1 n")
    yield lake
    assert lake.sql("select * from t") == ["1"] and not lake.leftovers()


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"AWS_SECRET_ACCESS_KEY": "another-secret"}, "refuses the secret key"),
        ({"AWS_ACCESS_KEY_ID": "another-id"}, "does not know the access key"),
        ({"AWS_SECRET_ACCESS_KEY": ""}, "but not the secret key"),
        ({"AWS_SECRET_ACCESS_KEY": "two\nlines"}, "AWS_SECRET_ACCESS_KEY has a space"),
        ({"AWS_ENDPOINT_URL": f"http://{HOST}:{free_ports(1)[0]}"}, "cannot reach the endpoint in AWS_ENDPOINT_URL"),
        ({"AWS_ENDPOINT_URL": f"http://me:my-password@{HOST}:1"}, "AWS_ENDPOINT_URL must give an address"),
        ({"AWS_ENDPOINT_URL": f"http://{HOST}:99999"}, "AWS_ENDPOINT_URL must give an address"),
        ({"AWS_REGION": "no where"}, "AWS_REGION must be a region"),
    ],
)
def test_a_wrong_variable_is_named_but_not_shown(table, changes, reason):
    for script in [WRITE, "select * from t", "drop table t", "create external table u (n int)", "dfs -ls @/t"]:
        message = table.refusal(script, table.s3.environment(**changes))
        assert reason in message and table.url in message
        assert not any(value and value in message for value in [KEY, SECRET, HOST, *changes.values()])


def test_without_credentials_nothing_is_sent(table):
    with Proxy(table.s3) as proxy:
        stand_in = {"AWS_EC2_METADATA_SERVICE_ENDPOINT": f"http://{HOST}:{proxy.server_port}"}
        assert "no credentials for S3" in table.refusal(WRITE, proxy.environment(**NO_KEYS, **stand_in))
    assert proxy.seen == []


def test_a_role_is_asked_for_where_a_provider_is_named(table):
    role = {"AccessKeyId": KEY, "SecretAccessKey": SECRET, "Token": "", "Expiration": "2999-01-01T00:00:00Z"}

    def service(request):
        return Answer(200, {}, json.dumps(role).encode() if request.path.endswith("/name") else b"name")

    with Proxy(table.s3, service) as mock:
        stand_in = {"AWS_EC2_METADATA_SERVICE_ENDPOINT": f"http://{HOST}:{mock.server_port}"}
        script = "set fs.s3a.aws.credentials.provider=IAMInstanceCredentialsProvider; select * from t"
        assert table.sql(script, table.s3.environment(**NO_KEYS, **stand_in)) == ["1"]


@pytest.mark.parametrize(
    "script",
    [
        "create table u (n int) location 's3://nowhere/u'",
        "create external table u (n int) location 's3://nowhere/u'",
        "insert overwrite directory 's3://nowhere/u' select 1",
        "load data inpath 's3://nowhere/u' overwrite into table t",
        "select * from 's3://nowhere/u'",
        "dfs -cp @/t s3://nowhere/u",
        "dfs -cp @/t s3://nowhere",
        "dfs -mkdir -p s3://nowhere/u",
        "dfs -touchz s3://nowhere/u",
    ],
)
def test_a_missing_bucket_is_named_and_not_created(table, script):
    assert "the bucket `nowhere` does not exist" in table.refusal(script)
    assert table.s3.request("HEAD", "nowhere", {})[0] == 404


def test_the_right_to_read_is_enough_to_read(table):
    reader = table.s3.environment(AWS_ACCESS_KEY_ID=READER_KEY, AWS_SECRET_ACCESS_KEY=READER_SECRET)
    assert table.sql("create external table u (n int) location '@/t'; select * from u", reader) == ["1"]
    assert "access to the bucket `lake` is denied" in table.refusal(WRITE, reader)
    load = f"create table l (n int) location '{table.folder}/l'; load data inpath '@/t' into table l"
    assert "is denied" in table.refusal(load, reader)


def test_secrets_are_neither_shown_nor_stored(table):
    keys = f"set fs.s3a.bucket.lake.access.key={KEY}; SET fs.s3a.secret.key = {SECRET}"
    scripts = [
        f"{keys}; set hivevar:s={SECRET}; set; set -v; set fs.s3a.secret.key; set hivevar:s; set env:AWS_ENDPOINT_URL",
        f"{keys}; insert overwrite table t select * from t; describe formatted t; show create table t",
        f"create table u (n int) tblproperties ('fs.s3a.secret.key'='{SECRET}')",
        f"alter table t set serdeproperties ('fs.s3a.secret.key'='{SECRET}')",
        f"create table u (n int) location 's3a://{KEY}:{SECRET}@lake/u'",
        f"set fs.defaultFS=s3a://{KEY}:{SECRET}@lake; dfs -ls /",
    ]
    flags = ["-v", "--hiveconf", f"fs.s3a.endpoint={table.s3.endpoint}"]
    runs = [table.run(*flags, "-e", script, env=table.s3.environment(**NO_KEYS)) for script in scripts]
    runs += [table.run(tool, f"s3://{KEY}:{SECRET}@lake/t") for tool in ["cat", "inspect", "infer", "compact"]]
    assert [run.returncode for run in runs] == [0, 0] + [1] * 8
    stored = b"".join(file.read_bytes() for file in table.folder.rglob("*") if file.is_file()).decode("latin-1")
    for text in [stored, *(run.stdout + run.stderr for run in runs)]:
        assert not any(secret in text for secret in [KEY, SECRET, HOST]), text


@pytest.mark.parametrize(
    ("answer", "reason"),
    [
        (error(403, "SignatureDoesNotMatch", f"<AWSAccessKeyId>{KEY}</AWSAccessKeyId>"), "refuses the secret key"),
        (Answer(301, {"x-amz-bucket-region": "eu-west-1"}, b""), "is in eu-west-1"),
        (Answer(200, {}, b"<html>Welcome</html>"), "does not answer as S3 does"),
        (error(503, "SlowDown"), "503 Service Unavailable, SlowDown"),
    ],
)
def test_what_a_server_says_is_explained(table, answer, reason):
    with Proxy(table.s3, lambda _: answer) as proxy:
        message = table.refusal("set fs.s3a.attempts.maximum=2; select * from t", proxy.environment())
    assert reason in message and KEY not in message


def test_a_server_without_conditional_writes_is_refused(table):
    def heedless(request: Request):
        answer = request.forward()
        return Answer(200, {"etag": '"any"'}, b"") if answer.status == 412 else answer

    with Proxy(table.s3, heedless) as proxy:
        assert "ignores `If-None-Match`" in table.refusal(WRITE, proxy.environment())


def test_encryption_is_asked_for_or_refused(table):
    with Proxy(table.s3, lambda it: error(403, "AccessDenied") if it.writes else it.forward()) as proxy:
        table.refusal(f"set fs.s3a.encryption.algorithm=AES256; {WRITE}", proxy.environment())
    assert next(it for it in proxy.seen if it.writes).headers["x-amz-server-side-encryption"] == "AES256"
    assert "must be AES256 or SSE-KMS" in table.refusal(f"set fs.s3a.encryption.algorithm=SSE-C; {WRITE}")


def test_a_key_that_no_path_can_name_is_not_passed_over(table):
    def doubled(request: Request):
        answer = request.forward()
        answer.headers.pop("content-length", None)
        return Answer(answer.status, answer.headers, answer.body.replace(b"/t/part-", b"/t//part-"))

    with Proxy(table.s3, doubled) as proxy:
        assert "which has `//`" in table.refusal("select * from t", proxy.environment())


@pytest.mark.parametrize(
    "script",
    [
        "dfs -Dfs.s3a.secret.key=hunter2hunter2 -ls @/",
        "dfs -ls -Dfs.s3a.secret.key=hunter2hunter2 @/",
        "create table u (n int) tblproperties ('fs.s3a.secret.key'=hunter2hunter2)",
        "set fs.s3a.secret.key=hunter2hunter2; show ${hiveconf:fs.s3a.secret.key}",
    ],
)
def test_a_message_does_not_quote_a_secret(lake, script):
    cause, _, rest = lake.refusal(script).partition("\n")
    assert "*****" in cause and "hunter2" not in cause + rest


@pytest.mark.parametrize(
    ("provider", "changes", "reason"),
    [
        ("Container", {}, "no variables say where"),
        ("WebIdentity", {"AWS_WEB_IDENTITY_TOKEN_FILE": "token"}, "no variables say where"),
        ("Instance", {"AWS_WEB_IDENTITY_TOKEN_FILE": "token", "AWS_EC2_METADATA_DISABLED": "true"}, "forbids"),
    ],
)
def test_the_metadata_service_is_no_fallback(table, provider, changes, reason):
    with Proxy(table.s3) as proxy:
        stand_in = {"AWS_EC2_METADATA_SERVICE_ENDPOINT": f"http://{HOST}:{proxy.server_port}"}
        script = f"set fs.s3a.aws.credentials.provider={provider}CredentialsProvider; select * from t"
        assert reason in table.refusal(script, proxy.environment(**NO_KEYS, **stand_in, **changes))
    assert proxy.seen == []


def test_a_listing_that_is_cut_short_is_refused(table):
    def cut(request: Request):
        answer = request.forward()
        answer.headers.pop("content-length", None)
        body = re.sub(b"<NextContinuationToken>.*</NextContinuationToken>", b"", answer.body)
        return Answer(answer.status, answer.headers, body.replace(b"<IsTruncated>false", b"<IsTruncated>true"))

    with Proxy(table.s3, cut) as proxy:
        assert "cut a listing short" in table.refusal("select * from t", proxy.environment())


def test_a_home_in_a_replaced_bucket_is_passed_over(lake):
    with Proxy(lake.s3) as proxy:
        assert lake.sql("set skep.fs.replaces=s3://lake; create table t as select 1 n", proxy.environment()) == []
    assert proxy.seen == [] and (lake.folder / "warehouse/t").is_dir()
