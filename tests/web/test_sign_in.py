import pytest

from tests.servers import Api, Server
from tests.web.documents import parse_html, words

KEY, READER = "a-key-that-writes", "a-key-that-reads"
BROWSER = {"Accept": "text/html", "Sec-Fetch-Site": "same-origin"}


@pytest.fixture(scope="module")
def guarded(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("sign-in"), api_keys=KEY, read_only_api_keys=READER, workers=1) as server:
        yield server


@pytest.fixture
def visitor(guarded):
    with Api(guarded.url, headers=BROWSER) as client:
        yield client


def test_a_visitor_signs_in_arrives_where_they_were_going_and_signs_out(visitor):
    form = parse_html(visitor.get("/new?project=a%26b", follow_redirects=True).text)
    destination = form.find(".//input[@name='next']").get("value")
    response = visitor.post("/sign-in", data={"key": f" {KEY}\n", "next": destination})
    cookie = response.headers["set-cookie"]
    assert response.headers["location"] == "/new?project=a%26b"
    assert KEY not in cookie
    assert {"HttpOnly", "SameSite=lax"} <= set(cookie.split("; "))
    assert visitor.get("/new").status_code == 200
    visitor.post("/sign-out")
    assert visitor.get("/new").status_code == 303


def test_a_wrong_key_gets_no_cookie_and_is_not_shown_again(visitor):
    response = visitor.post("/sign-in", data={"key": "almost-the-key"})
    assert (response.status_code, "set-cookie" in response.headers) == (403, False)
    assert "almost-the-key" not in response.text


@pytest.mark.parametrize(
    "destination", ["//elsewhere.test", "/\\elsewhere.test", "/\t/elsewhere.test", "https://x.test"]
)
def test_signing_in_leads_to_no_other_site(visitor, destination):
    assert visitor.post("/sign-in", data={"key": KEY, "next": destination}).headers["location"] == "/"


def test_a_page_on_https_gets_a_secure_cookie(guarded, visitor):
    origin = {"Origin": guarded.url.replace("http:", "https:")}
    assert "Secure" in visitor.post("/sign-in", data={"key": KEY}, headers=origin).headers["set-cookie"]


@pytest.mark.parametrize("path", ["/new", "/new/x", "/compare", "/runs/x/cancel", "/sign-in", "/sign-out"])
def test_no_form_can_be_sent_from_another_site(visitor, path):
    visitor.post("/sign-in", data={"key": KEY})
    assert visitor.post(path, data={"key": KEY}, headers={"Sec-Fetch-Site": "cross-site"}).status_code == 403


def test_a_reader_is_offered_no_form(visitor):
    page = parse_html(visitor.post("/sign-in", data={"key": READER}, follow_redirects=True).text)
    assert "no runs yet" in words(page)
    assert "/new" not in [link.get("href") for link in page.iter("a")]
