// What a report needs, served or saved. The server has worked out every stop of the slider.

for (const block of document.querySelectorAll(".slider")) {
  const stops = JSON.parse(block.querySelector("script").textContent);
  const range = block.querySelector("input");
  const presets = block.querySelectorAll(".presets button");

  const show = () => {
    const stop = stops[range.value];
    const fill = (selector, texts) => {
      block.querySelectorAll(selector).forEach((element, place) => (element.textContent = texts[place]));
    };
    fill("output", [stop.wording]);
    fill(".rates .value", stop.values);
    fill(".rates .range", stop.intervals);
    block.querySelectorAll("[data-shade]").forEach((cell, place) => {
      const [count, href] = [stop.counts[place], stop.links?.[place]];
      const link = Object.assign(document.createElement("a"), { href, title: "Show these rows", textContent: count });
      cell.replaceChildren(href ? link : count);
      cell.dataset.shade = stop.shades[place];
    });
    presets.forEach((button) => button.setAttribute("aria-pressed", button.value === range.value));
    range.setAttribute("aria-valuetext", stop.wording);
  };

  range.addEventListener("input", show);
  for (const button of presets) {
    button.addEventListener("click", () => {
      range.value = button.value;
      show();
    });
  }
  for (const control of [range, ...presets]) control.disabled = false;
  show();
}

// Paper cannot be unfolded.
let folded = [];
addEventListener("beforeprint", () => {
  folded = document.querySelectorAll("details:not([open], .row-filters, .rows *)");
  folded.forEach((details) => (details.open = true));
});
addEventListener("afterprint", () => folded.forEach((details) => (details.open = false)));
