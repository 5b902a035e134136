// Conveniences for the form that evaluates a file, which also works without them.
// Each asks the server for the page again and takes pieces of the answer, so no markup is written here.

import { keepInAddress, parse } from "./common.js";

const AS_PAGE = { headers: { Accept: "text/html" } };

const post = (form, body) => fetch(form.action, { ...AS_PAGE, method: "POST", body }).catch(() => null);

// A control that is not sent gets a suggestion, so a blank one is sent too, bar the many for the columns' classes.
function choices(form) {
  return new URLSearchParams([...new FormData(form)].filter(([name, value]) => value || !name.startsWith("class_of_")));
}

// The controls stay and only change their state, since the keyboard or the mouse may be on one.
function takeState(fresh) {
  for (const now of fresh.querySelectorAll("#columns [id]")) {
    const old = document.getElementById(now.id);
    if (!old) continue;
    old.hidden = now.hidden;
    if ("disabled" in now) old.disabled = now.disabled;
    if (now.matches(".note")) old.textContent = now.textContent;
    if (now.matches("select, datalist") && !sameOptions(old, now)) {
      old.replaceChildren(...now.cloneNode(true).children);
    }
  }
  const form = document.getElementById("columns");
  for (const now of fresh.querySelectorAll("#columns [name]")) {
    const old = form.elements.namedItem(now.name);
    if (!old || old.value === now.value) continue;
    old.value = now.value;
    if (now.value) old.closest("details")?.setAttribute("open", "");
  }
}

function sameOptions(old, now) {
  const listed = (list) => JSON.stringify([...list.options].map((option) => [option.value, option.text]));
  return listed(old) === listed(now);
}

function followChoices(form) {
  const remember = () => keepInAddress(form, choices(form));
  async function refresh() {
    const asked = String(choices(form));
    form.ariaBusy = "true";
    const response = await fetch(`${form.action}?${asked}`, AS_PAGE).catch(() => null);
    const fresh = response?.ok && (await parse(response));
    if (String(choices(form)) !== asked) return refresh();
    if (fresh) takeState(fresh);
    form.ariaBusy = "false";
    remember();
  }
  form.addEventListener("change", ({ target }) => {
    target.removeAttribute("aria-invalid");
    target.closest(".field")?.querySelector(".error")?.remove();
    remember();
    if (form.ariaBusy !== "true") refresh();
  });
  form.addEventListener("submit", remember);
  document.getElementById("reading").addEventListener("formdata", ({ formData }) => formData.set("choices", choices(form)));
  remember();
}

// Signs in without leaving the page, and then sends the form again.
function signIn(form, signInForm) {
  form.hidden = true;
  form.before(signInForm);
  signInForm.elements.key.focus();
  signInForm.addEventListener("submit", async (event) => {
    event.preventDefault();
    const response = await post(signInForm, new URLSearchParams(new FormData(signInForm)));
    if (!response) return;
    signInForm.remove();
    const again = (await parse(response)).getElementById("sign-in");
    if (again) return signIn(form, again);
    form.hidden = false;
    form.requestSubmit();
  });
}

// A browser forgets the chosen files when a page is replaced, so a refusal is put into this one.
function keepFiles(form) {
  const refused = new Set();
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    const button = form.querySelector("button");
    const chosen = [...form.querySelectorAll("[type=file]")].map((input) => [input.name, input.files]);
    button.disabled = true;
    const response = await post(form, new FormData(form));
    button.disabled = false;
    const fresh = response && (await parse(response));
    if (fresh?.getElementById("sign-in")) return signIn(form, fresh.getElementById("sign-in"));
    if (response?.redirected) return location.assign(response.url);
    if (!fresh?.getElementById(form.id)) {
      const message = form.querySelector("#file-about p");
      message.className = "error";
      message.role = "alert";
      message.textContent = fresh?.getElementById("cause")?.textContent ?? "The upload broke off. The file may be too large, or the server down.";
      return;
    }
    form.replaceChildren(...fresh.getElementById(form.id).children);
    for (const [name, files] of chosen) {
      form.elements[name].files = files;
      if (files.length) refused.add(name);
    }
    form.querySelector("[aria-invalid]")?.focus();
  });
  // What was set for one file does not hold for the next.
  form.addEventListener("change", ({ target }) => {
    if (!refused.delete(target.name)) return;
    for (const control of form.querySelectorAll(`[data-options-of=${target.name}] [name]`)) control.value = "";
  });
  addEventListener("pageshow", (event) => event.persisted && location.reload());
}

document.querySelectorAll("#columns").forEach(followChoices);
document.querySelectorAll("#upload").forEach(keepFiles);
