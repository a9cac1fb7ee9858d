// Comforts for the editor and for labelling. Each page works without them.

for (const editor of document.querySelectorAll(".editor")) {
  const sift = editor.querySelector("[data-sift]");
  const adds = editor.querySelector("[data-adds]");
  const showAdds = () => (adds.hidden = !editor.querySelector('[name="add"]:checked'));
  sift.hidden = false;
  showAdds();
  sift.addEventListener("keydown", (event) => event.key === "Enter" && event.preventDefault());

  editor.addEventListener("input", (event) => {
    if (event.target === sift) return siftOffers(editor, sift.value.trim().toLowerCase());
    showAdds();
    editor.querySelector("[data-unsaved]").hidden = false;
    for (const own of editor.querySelectorAll("[data-rate]")) {
      const rate = (own.value * editor.elements.sample_rate.value) / 100;
      const shown = rate >= 0 && rate <= 100 ? `${+rate.toPrecision(4)}%` : "–";
      own.closest(".dials").querySelector("output").value = shown;
    }
  });
}

function siftOffers(editor, wanted) {
  for (const offer of editor.querySelectorAll(".offer")) {
    offer.hidden = !offer.textContent.toLowerCase().includes(wanted);
  }
  for (const shelf of editor.querySelectorAll("[data-shelf]")) {
    shelf.hidden = !shelf.querySelector(".offer:not([hidden])");
    shelf.open = wanted !== "";
  }
}

document.addEventListener("keydown", (event) => {
  const typing = event.target.matches("input, textarea, select");
  if (typing || event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
  // Under a Korean layout the key gives no Latin letter, so its place on the keyboard decides.
  const letter = /^[a-z]$/i.test(event.key) ? event.key : event.code.match(/^Key(.)$/)?.[1];
  if (letter) document.querySelector(`[aria-keyshortcuts="${letter.toUpperCase()}"]`)?.click();
});

document.addEventListener("submit", ({ submitter }) => {
  if (!submitter?.dataset.busy) return;
  const label = submitter.textContent;
  submitter.textContent = submitter.dataset.busy;
  addEventListener("pageshow", () => (submitter.textContent = label), { once: true });
});

// An estimate is of what was chosen when it was made.
document.addEventListener("change", ({ target }) => {
  target.form?.querySelector("[data-estimate]")?.remove();
});

// Or reloading the page would post its form again, and make another key.
if (document.querySelector("[data-once]")) history.replaceState(null, "", location.href);

async function followWork() {
  const work = document.querySelector("#work[data-pending]");
  if (!work) return;
  setTimeout(async () => {
    const page = await fetch(location.href).then((reply) => reply.text(), () => "");
    const now = new DOMParser().parseFromString(page, "text/html").querySelector("#work");
    // Only when it has news, since a screen reader says it all again.
    if (now && now.textContent !== work.textContent) work.replaceChildren(...now.childNodes);
    if (!now || now.matches("[data-pending]")) followWork();
  }, 1000);
}
followWork();
