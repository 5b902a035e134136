"""Presses Execute on every operation in Swagger UI, having filled in nothing but ids, files and a model's origin."""

import json
import re

from playwright.sync_api import expect

from tests.api.test_every_route import CSV, SKOPS, Things
from tests.api.test_openapi import SPEC
from tests.servers import ADMIN_KEY

OPERATIONS = {
    operation["operationId"]: (method, path)
    for path, each in SPEC["paths"].items()
    for method, operation in each.items()
}
FILES = {"upload_dataset": ("rows.csv", CSV.encode()), "upload_model": ("model.skops", SKOPS)}


def in_a_workable_order(operation):
    """An alias is set before it is read, and a run is deleted after its alias."""
    method, _ = OPERATIONS[operation]
    return method == "delete", method != "put", operation == "delete_run"


def without_the_answers_schemas(route):
    """They play no part in a request, and Swagger UI takes seconds over them each time that an operation is opened."""
    spec = route.fetch().json()
    for operation in (operation for each in spec["paths"].values() for operation in each.values()):
        for response in operation["responses"].values():
            response["content"] = {media_type: {} for media_type in response.get("content", {})}
    del spec["webhooks"]
    schemas, needed = spec["components"]["schemas"], {}
    spec["components"]["schemas"] = needed
    while missing := set(re.findall(r"#/components/schemas/(\w+)", json.dumps(spec))) - needed.keys():
        needed |= {name: schemas[name] for name in missing}
    route.fulfill(json=spec)


def execute(page, operation, id_, blanks):
    """The status and the text of the answer."""
    block = page.locator(f".opblock[id$='-{operation}']")
    block.locator(".opblock-summary-control").click()
    block.locator(".try-out__btn").click()
    if id_ is not None:
        block.locator("[data-param-name=id] input").fill(id_)
    if operation in FILES:
        name, content = FILES[operation]
        block.locator("[type=file]").set_input_files({"name": name, "mimeType": "text/plain", "buffer": content})
    elif "requestBody" in SPEC["paths"][OPERATIONS[operation][1]][OPERATIONS[operation][0]]:
        body = block.locator(".body-param__text")
        body.fill(re.sub("|".join(blanks), lambda blank: blanks[blank[0]], body.input_value()))
    # What is typed reaches the request after a pause.
    page.wait_for_timeout(400)
    with page.expect_response(lambda response: response.request.resource_type == "fetch") as answer:
        block.locator(".execute").click()
    expect(block.locator(".live-responses-table .response .response-col_status")).to_contain_text(
        str(answer.value.status), timeout=120_000
    )
    block.locator(".opblock-summary-control").click()
    return answer.value


def test_every_operation_works_as_shown(browser, start_server, listed_peer):
    server = start_server(api_keys=ADMIN_KEY, outbound_origins=listed_peer.origin)
    things = Things.make(server.api, "default")
    blanks = {"OTHER_RUN_ID": things.rival, "RUN_ID": things.run, "http://models.example": listed_peer.origin}
    blanks |= dict.fromkeys(("OTHER_DATASET_ID", "DATASET_ID"), things.dataset)
    ids = {"runs": things.run, "datasets": things.dataset, "models": things.model}
    ids |= {"split-plans": things.plan, "keys": things.key, "monitors": things.monitor}
    long_run = {"dataset": things.dataset, "labels": "y", "features": ["x"], "model": {"learner": "random_forest"}}
    long_run["method"] = {"type": "kfold", "folds": 5, "repeats": 200}

    with browser.new_context() as context:
        context.set_default_timeout(120_000)
        page = context.new_page()
        page.route("**/openapi.json", without_the_answers_schemas)
        page.goto(f"{server.url}/docs")
        page.get_by_role("button", name="Authorize", exact=True).click()
        page.locator(".auth-container input").fill(ADMIN_KEY)
        page.locator(".auth-btn-wrapper .authorize").click()
        page.locator(".auth-btn-wrapper .btn-done").click()
        expect(page.locator(".opblock")).to_have_count(len(OPERATIONS))
        answers, refused = {}, {}
        for operation in sorted(OPERATIONS, key=in_a_workable_order):
            path = OPERATIONS[operation][1]
            id_ = ids[path.split("/")[2]] if "{id}" in path else None
            if operation == "list_run_splits":
                id_ = things.resampling
            elif operation == "cancel_run":
                id_ = server.api.start("resamplings", long_run)
            answer = execute(page, operation, id_, blanks)
            if not answer.ok:
                refused[operation] = answer.text()
            elif answer.request.method in ("POST", "PATCH"):
                answers[operation] = json.loads(answer.body())

    assert refused == {}
    made = [answer for operation, answer in answers.items() if operation.startswith("create_") and "kind" in answer]
    assert {server.api.ended(run["id"])["status"] for run in made} == {"succeeded"}
    assert answers["change_run"]["name"] == "Renamed run"
    assert (answers["upload_dataset"]["name"], answers["upload_dataset"]["project"]) == ("rows.csv", "default")
    assert (answers["upload_model"]["classes"], answers["upload_model"]["output"]) == (["0", "1"], None)
