// Conveniences for the served pages, all of which also work without them.
// Each asks the server for the page again and takes pieces of the answer, so no markup is written here.

const POLL_MS = 1000;

const parse = async (response) => new DOMParser().parseFromString(await response.text(), "text/html");
const takeFrom = (fresh, id) => document.getElementById(id).replaceWith(fresh.getElementById(id));

async function followProgress() {
  while (document.querySelector("[data-live]")) {
    await new Promise((resume) => setTimeout(resume, POLL_MS));
    const response = document.hidden ? null : await fetch(location.href).catch(() => null);
    if (!response || response.status >= 500) continue;
    const fresh = await parse(response);
    for (const old of document.querySelectorAll("[data-live]")) {
      const now = fresh.getElementById(old.id);
      if (!now && old.dataset.live === "page") return location.reload();
      if (!now) old.remove();
      else if (!old.contains(document.activeElement) && !old.isEqualNode(now)) old.replaceWith(now);
    }
  }
}

function countTicks(form) {
  const button = form.querySelector(".compare button");
  const update = () => {
    const ticked = form.querySelectorAll("[name=run]:checked").length;
    button.disabled = ticked < 2;
    button.textContent = ticked < 2 ? "Tick runs to compare" : `Compare ${ticked} runs`;
    form.classList.toggle("ticked", ticked > 0);
  };
  form.addEventListener("change", update);
  addEventListener("pageshow", update);
  update();
}

function offerClasses(form) {
  const labels = form.elements.labels;
  labels.addEventListener("change", async () => {
    const picked = labels.value;
    const fresh = await parse(await fetch(`${form.action}?labels=${picked}`));
    if (labels.value !== picked) return;
    // The list itself stays, since the keyboard may have moved on to it.
    form.elements.positive_label.replaceChildren(...fresh.getElementById("positive_label").options);
    form.elements.positive_label.value = "";
    takeFrom(fresh, "by-class");
  });
}

// A browser forgets the chosen file when a page is replaced, so a refusal is put into this one.
function keepFile(form) {
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    const button = form.querySelector("button");
    const chosen = [...form.querySelectorAll("[type=file]")].map((input) => [input.name, input.files]);
    button.disabled = true;
    const response = await fetch(form.action, { method: "POST", body: new FormData(form) }).catch(() => null);
    button.disabled = false;
    if (response?.redirected) return location.assign(response.url);
    if (!response?.headers.get("content-type")?.startsWith("text/html")) {
      const problem = await response?.json().catch(() => null);
      const message = form.querySelector("#file-about p");
      message.className = "error";
      message.role = "alert";
      message.textContent = problem?.detail ?? "The upload broke off. The file may be too large, or the server down.";
      return;
    }
    form.replaceChildren(...(await parse(response)).getElementById(form.id).children);
    for (const [name, files] of chosen) form.elements[name].files = files;
    form.querySelector("[aria-invalid]")?.focus();
  });
}

followProgress();
document.querySelectorAll("#compare:has(.compare)").forEach(countTicks);
document.querySelectorAll("#columns").forEach(offerClasses);
document.querySelectorAll("#upload").forEach(keepFile);
