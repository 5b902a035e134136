import os
import shutil

import pytest
from playwright.sync_api import sync_playwright


@pytest.fixture(scope="module")
def browser():
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    if path is None:
        stop = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        stop("there is no chromium on PATH; on Debian, install chromium and fonts-noto-cjk")
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=path) as launched:
        yield launched
