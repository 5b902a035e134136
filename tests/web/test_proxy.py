"""The service behind a real nginx, with TLS and under a path prefix."""

import re
import ssl
import subprocess
import sys

import pytest
from playwright.sync_api import expect
from pydantic import ValidationError

from errorbar.client import Client, Unreachable
from errorbar.settings import Settings
from tests.nginx import PREFIX, Nginx
from tests.servers import EXAMPLES, Api, Server, environment
from tests.services import installed
from tests.web.documents import parse_html

KEY = "a-key-behind-nginx"
ROWS = {"labels": [0, 0, 1, 1], "scores": [0.1, 0.4, 0.35, 0.8]}
MODELS = "http://127.0.0.1:1"
"""An endpoint may be stored at this origin. No test calls it."""
BARE = [
    ("127.0.0.1:8000;", "127.0.0.1:8000/;"),
    ("proxy_set_header Host $http_host;", ""),
    ("proxy_set_header X-Forwarded-Proto $scheme;", ""),
]
"""With these changes nginx takes the prefix off, and says nothing of its host or scheme."""


@pytest.fixture(scope="module")
def upstream(tmp_path_factory):
    settings = {"api_keys": KEY, "workers": 1, "small_workers": 1, "max_body_bytes": 2**21, "outbound_origins": MODELS}
    with Server(tmp_path_factory.mktemp("upstream"), root_path=PREFIX, **settings) as server:
        yield server


@pytest.fixture(scope="module")
def nginx(request, upstream, tmp_path_factory):
    changes = getattr(request, "param", ())
    with installed(lambda: Nginx(tmp_path_factory.mktemp("nginx"), upstream.url, changes)) as running:
        yield running


either_proxy = pytest.mark.parametrize("nginx", [(), BARE], ids=["documented", "bare"], indirect=True)


def connect(nginx, headers):
    """A client of the whole host, so that a path without the prefix leads nowhere."""
    return Api(nginx.origin, headers=headers, verify=ssl.create_default_context(cafile=nginx.certificate))


@pytest.fixture
def caller(nginx):
    with connect(nginx, {"Authorization": f"Bearer {KEY}"}) as client:
        yield client


@pytest.fixture
def trusting(nginx, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(nginx.certificate))
    monkeypatch.setenv("no_proxy", "*")


def test_the_first_page_shows_a_request_to_the_public_address(nginx, caller):
    for run in caller.get(f"{PREFIX}/v1/runs").json()["items"]:
        caller.delete(f"{PREFIX}/v1/runs/{run['id']}")
    assert f"curl {nginx.url}/v1/evaluations" in caller.get(PREFIX, follow_redirects=True).text


def test_the_service_and_not_nginx_limits_a_body(caller):
    padded = b'{"labels": [0, 1], "predictions": [0, 1]}'.ljust(2**21)
    assert caller.post(f"{PREFIX}/v1/evaluations", content=padded).is_success
    for _ in range(5):  # the refusal comes while nginx is still sending, and can be lost by chance
        refused = caller.post(f"{PREFIX}/v1/evaluations", content=padded * 8)
        assert (refused.status_code, refused.json()["code"]) == (413, "too_large")


@pytest.mark.usefixtures("trusting")
def test_the_client_takes_an_address_with_the_prefix(nginx):
    with Client(f"{nginx.url}/", api_key=KEY) as client:
        dataset = client.upload(EXAMPLES / "wdbc.csv")
        run = client.evaluate(dataset=dataset.id, labels="label", scores="radius", positive_label="malignant")
        client.set_alias("proxied@champion", run)
        assert run.id in client.report("proxied@champion")
        assert run.id in [each.id for each in client.runs()]


@pytest.mark.usefixtures("trusting")
def test_the_client_names_the_remedy_for_a_certificate_that_it_does_not_trust(nginx, monkeypatch):
    monkeypatch.delenv("SSL_CERT_FILE")
    with Client(nginx.url, api_key=KEY) as client, pytest.raises(Unreachable, match="SSL_CERT_FILE"):
        client.request("GET", "/healthz")


@pytest.mark.slow
@pytest.mark.usefixtures("trusting")
def test_the_command_line_links_to_the_page_under_the_prefix(nginx, caller):
    columns = ["--labels", "label", "--scores", "radius", "--positive-label", "malignant"]
    line = [sys.executable, "-m", "errorbar", "evaluate", EXAMPLES / "wdbc.csv", *columns]
    variables = environment(url=nginx.url, api_key=KEY) | {"COLUMNS": "200"}
    printed = subprocess.run(line, env=variables, capture_output=True, text=True, check=True).stdout
    assert caller.get(re.search(r"Full report: (\S+)", printed)[1]).status_code == 200


def test_a_browser_signs_in_evaluates_a_file_and_calls_the_api_from_swagger(nginx, browser):
    with browser.new_context(ignore_https_errors=True) as context:
        context.set_default_timeout(120_000)
        page, asked, errors = context.new_page(), [], []
        page.on("request", lambda request: asked.append(request.url))
        page.on("console", lambda message: message.type == "error" and errors.append(message.text))
        page.goto(f"{nginx.url}/new/")
        page.get_by_label("API key").fill(KEY)
        page.keyboard.press("Enter")
        page.wait_for_url(f"{nginx.url}/new")
        assert [(cookie["path"], cookie["secure"]) for cookie in context.cookies()] == [(PREFIX, True)]

        page.get_by_label("Drop a file here").set_input_files(EXAMPLES / "wdbc.csv")
        page.get_by_role("button", name="Upload").click()
        page.get_by_label("True class", exact=True).select_option(label="label")
        page.get_by_label("Scores", exact=True).select_option(label="radius")
        page.get_by_label("Positive class").select_option("malignant")
        page.get_by_role("button", name="Make the report").click()
        expect(page.locator(".verdict")).to_contain_text("On 569 rows", timeout=120_000)

        page.goto(f"{nginx.url}/docs")
        operation = page.locator("[id$=-list_learners]")
        operation.locator(".opblock-summary-control").click()
        operation.get_by_role("button", name="Try it out").click()
        with page.expect_response(f"{nginx.url}/v1/learners") as answer:
            operation.get_by_role("button", name="Execute").click()
        assert answer.value.status == 200

        page.goto(nginx.url)
        page.get_by_role("button", name="Sign out").click()
        page.wait_for_url(f"{nginx.url}/sign-in")
        assert context.cookies() == []
    assert [url for url in asked if not url.startswith((nginx.url, "data:"))] == []
    assert errors == []


@either_proxy
@pytest.mark.parametrize(
    ("collection", "content"),
    [
        ("evaluations", {"json": ROWS}),
        ("datasets", {"files": {"file": ("a.csv", b"a,b\n1,2\n")}}),
        ("split-plans", {"json": {"labels": [0, 0, 1, 1], "method": {"type": "kfold", "folds": 2}}}),
        ("models", {"json": {"url": f"{MODELS}/invocations", "protocol": "mlflow"}}),
    ],
)
def test_location_leads_to_what_was_made(caller, collection, content):
    made = caller.post(f"{PREFIX}/v1/{collection}", **content).raise_for_status()
    assert made.headers["location"].startswith(f"{PREFIX}/v1/")
    assert caller.get(made.headers["location"]).json()["id"] == made.json()["id"]


@either_proxy
def test_a_trailing_slash_is_redirected_within_the_public_address(nginx, caller):
    response = caller.get(f"{PREFIX}/v1/runs/?name=a%26b")
    assert (response.status_code, response.next_request.url) == (307, f"{nginx.url}/v1/runs?name=a%26b")


@either_proxy
def test_a_visitor_signs_in_and_all_that_the_pages_refer_to_is_under_the_prefix(nginx, caller):
    run = caller.post(f"{PREFIX}/v1/evaluations?wait=300", json=ROWS).json()["id"]
    with connect(nginx, {"Accept": "text/html", "Sec-Fetch-Site": "same-origin", "Origin": nginx.origin}) as visitor:
        form = parse_html(visitor.get(f"{PREFIX}/runs/{run}", follow_redirects=True).text).find(".//main/form")
        fields = {"key": KEY, "next": form.find("input[@name='next']").get("value")}
        arrived = visitor.post(form.get("action"), data=fields, follow_redirects=True)
        assert (arrived.status_code, arrived.url) == (200, f"{nginx.url}/runs/{run}")
        pages = arrived.text + "".join(visitor.get(PREFIX + path).text for path in ("/", "/history", "/new", "/runs/x"))
        targets = set(re.findall(r'\b(?:href|src|action)="([^"#]+)"', pages))
        assert len(targets) > 15
        assert [target for target in targets if not target.startswith(f"{PREFIX}/")] == []
        for target in {*re.findall(r'(?:href|src)="([^"]*/static[^"]+)"', pages + visitor.get(f"{PREFIX}/docs").text)}:
            assert visitor.get(target).status_code == 200, target


def test_a_redirect_names_no_scheme_or_host_which_a_proxy_may_not_have_told(upstream):
    assert upstream.api.get("/v1/runs/?limit=1").headers["location"] == f"{PREFIX}/v1/runs?limit=1"


@pytest.mark.parametrize("prefix", ["", PREFIX])
def test_the_service_answers_directly_and_needs_a_key_with_or_without_the_prefix(upstream, prefix):
    with Api(upstream.url) as stranger:
        assert [stranger.get(prefix + path).status_code for path in ("/readyz", "/v1/runs")] == [200, 401]


@pytest.mark.parametrize(("given", "read"), [("/", ""), ("/a/b.c/", "/a/b.c")])
def test_a_slash_at_the_end_of_the_prefix_is_dropped(given, read):
    assert Settings(root_path=given).root_path == read


@pytest.mark.parametrize("given", ["errorbar", "https://tools.example/errorbar", "//host", "/a b", "/a;b", "/a/.."])
def test_a_prefix_that_is_not_a_plain_path_is_refused(given):
    with pytest.raises(ValidationError, match="such as /errorbar"):
        Settings(root_path=given)
