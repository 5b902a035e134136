import shutil

import pytest
from playwright.sync_api import sync_playwright

from tests.services import NotInstalled, installed


def chromium():
    if path := shutil.which("chromium") or shutil.which("chromium-browser"):
        return path
    raise NotInstalled("there is no chromium on PATH; on Debian, install chromium and fonts-noto-cjk")


@pytest.fixture(scope="module")
def browser():
    path = installed(chromium)
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=path) as launched:
        yield launched
