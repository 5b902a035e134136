// What the scripts of the served pages share.

const LONGEST_ADDRESS = 7000; // what proxies take

export const parse = async (response) => new DOMParser().parseFromString(await response.text(), "text/html");

// The address holds a form's choices, so that going back, reloading and signing in again all lead to this very form.
export function keepInAddress(form, choices) {
  const address = `${form.action}?${choices}`;
  history.replaceState(null, "", address.length > LONGEST_ADDRESS ? form.action : address);
}
