// The page is whole without this. It adds the filter and the buttons that copy.
const byId = (id) => document.getElementById(id);
const filter = byId("filter");
const groups = [...document.querySelectorAll("[data-section]")].map((row) => {
  const section = byId(row.dataset.section);
  const hint = Object.assign(document.createElement("p"), {
    className: "banner hint",
    hidden: true,
    textContent: "The filter matches another deadlock or wait of this group, not the example shown here. " +
      "To see that one, run unknot analyze with --trace, --message or --all.",
  });
  section?.prepend(hint);
  const strip = document.querySelector(`[data-follows="${row.dataset.section}"]`);
  return {
    parts: [row, section, strip].filter(Boolean),
    hint,
    shown: row.dataset.shown.toLowerCase(),
    others: row.dataset.others.toLowerCase(),
  };
});

function applyFilter() {
  const words = filter.value.toLowerCase().split(/\s+/).filter(Boolean);
  let matches = 0;
  for (const { parts, hint, shown, others } of groups) {
    const missing = words.filter((word) => !shown.includes(word));
    const isMatch = missing.every((word) => others.includes(word));
    for (const part of parts) part.hidden = !isMatch;
    hint.hidden = missing.length === 0;
    matches += isMatch;
  }
  byId("clear").hidden = words.length === 0;
  byId("matches").textContent = words.length === 0 ? "" : `${matches} of ${groups.length} groups match`;
}

function clearFilter() {
  filter.value = "";
  applyFilter();
}

// A link may lead into a fold, or to a group that the filter has hidden since.
function reveal(id) {
  const target = byId(id);
  if (!target) return;
  if (target.closest("[hidden]")) clearFilter();
  for (let fold = target.closest("details"); fold; fold = fold.parentElement.closest("details")) fold.open = true;
  target.scrollIntoView();
  (target.querySelector(":scope > summary") ?? target).focus({ preventScroll: true });
}

// Where the clipboard is refused, the text is selected for the reader to copy.
function addCopyButton(source) {
  const label = source.dataset.text ? "Copy the new SQL" : "Copy";
  const button = Object.assign(document.createElement("button"), { type: "button", textContent: label });
  button.addEventListener("click", async () => {
    try {
      await navigator.clipboard.writeText(source.dataset.text ?? source.textContent);
      button.textContent = "Copied";
    } catch {
      getSelection().selectAllChildren(source);
      button.textContent = "Press Ctrl-C";
    }
    setTimeout(() => (button.textContent = label), 2000);
  });
  source.after(button);
}

if (filter) {
  byId("bar").hidden = false;
  filter.addEventListener("input", applyFilter);
  filter.addEventListener("keydown", (event) => event.key === "Escape" && clearFilter());
  byId("clear").addEventListener("click", () => {
    clearFilter();
    filter.focus();
  });
  // After Back or a reload the browser refills the box, and fires no input event.
  addEventListener("pageshow", applyFilter);
}
addEventListener("hashchange", () => reveal(location.hash.slice(1)));
addEventListener("click", (event) => {
  const link = event.target.closest("a[href^='#']");
  if (link?.hash === location.hash) reveal(link.hash.slice(1));
});
document.querySelectorAll(".copy").forEach(addCopyButton);
addEventListener("beforeprint", () => {
  for (const details of document.querySelectorAll("details")) details.open = true;
});
