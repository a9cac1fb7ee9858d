// Edits that are not saved yet: leaving asks first, and an ended sign-in loses none of them.

for (const guard of document.querySelectorAll("[data-guard]")) {
  const form = guard.closest("form");
  let edited = "edited" in guard.dataset;
  let cleared = false;

  form.addEventListener("input", ({ target }) => (edited ||= Boolean(target.name)));
  addEventListener("beforeunload", (event) => edited && !cleared && event.preventDefault());
  addEventListener("pageshow", () => (cleared = false));

  form.addEventListener("submit", async (event) => {
    if (cleared) return;
    event.preventDefault();
    const asking = { headers: { Accept: "text/html" }, redirect: "manual" };
    const reply = await fetch("/form-token", asking).catch(() => null);
    const [project, token] = reply?.ok ? (await reply.text()).split(" ") : [];
    if (cleared) return; // by the first click of two
    guard.hidden = project === guard.dataset.guard;
    if (!guard.hidden) return guard.focus();
    form.elements.csrf.value = token;
    cleared = true;
    form.requestSubmit(event.submitter);
  });
}
