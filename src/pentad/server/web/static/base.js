// Every page works without this script. It only saves clicks.
"use strict";

document.addEventListener("change", (event) => {
  // "Last hour" ends now, and not where the link from an alert ended.
  if (event.target.matches("select[name=since]")) event.target.form.elements.until?.remove();
  // From the keyboard a select changes with each arrow key, so there the button is left to do it.
  if (event.target.matches("[data-submits]") && !document.body.dataset.typing) {
    event.target.form.requestSubmit();
  }
});
document.addEventListener("pointerdown", () => delete document.body.dataset.typing);

document.addEventListener("keydown", (event) => {
  document.body.dataset.typing = "yes";
  if (event.key === "Escape") document.querySelector(".menu[open]")?.removeAttribute("open");
});

document.addEventListener("click", (event) => {
  for (const menu of document.querySelectorAll(".menu[open]")) {
    if (!menu.contains(event.target)) menu.open = false;
  }
  const question = event.target.closest("[data-confirm]")?.dataset.confirm;
  if (question && !confirm(question)) event.preventDefault();
});

// The second click of two would post the form again, and be told that someone else had saved it.
document.addEventListener("submit", (event) => {
  const form = event.target;
  if (event.defaultPrevented || form.getAttribute("method") !== "post") return;
  if (Date.now() - form.dataset.sent < 2000) event.preventDefault();
  else form.dataset.sent = Date.now();
});
addEventListener("pageshow", () => [...document.forms].forEach((form) => delete form.dataset.sent));

function reveal(element) {
  for (let at = element; at; at = at.parentElement) if (at.matches("details")) at.open = true;
  return element;
}

function revealTarget() {
  reveal(document.querySelector(":target"));
}
addEventListener("hashchange", revealTarget);
addEventListener("load", revealTarget);
reveal(document.querySelector('[aria-invalid="true"]'))?.focus();
