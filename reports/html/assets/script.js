// The page is whole without this. It adds the filter and the buttons that copy.
const byId = (id) => document.getElementById(id);
const filter = byId("filter");
const groups = [...document.querySelectorAll("[data-section]")].map((row) => {
  const section = byId(row.dataset.section);
  const strip = document.querySelector(`[data-follows="${row.dataset.section}"]`);
  const members = [...section.querySelectorAll(".member")];
  return {
    parts: [row, section, strip].filter(Boolean),
    section,
    terms: row.dataset.terms.toLowerCase(),
    members: members.map((fold) => ({ fold, terms: fold.dataset.terms.toLowerCase() })),
  };
});

// A short number, such as a thread's, would be a part of many longer ones.
const hasWord = (terms, word) =>
  /^\d{1,5}$/.test(word) ? new RegExp(`\\b${word}\\b`).test(terms) : terms.includes(word);

// Words that the example lacks have to be in one member. Such members are opened, above the example.
function filterGroup({ parts, section, terms, members }, words) {
  const maxOpened = 20;
  const missing = words.filter((word) => !hasWord(terms, word));
  const found = members.filter((member) => missing.every((word) => hasWord(member.terms, word)));
  const isByMembers = missing.length > 0 && found.length > 0;
  for (const { fold } of members) Object.assign(fold, { hidden: true, open: false });
  found.forEach(({ fold }, i) => Object.assign(fold, { hidden: false, open: isByMembers && i < maxOpened }));
  const list = members[0]?.fold.parentElement;
  if (list) {
    list.open = isByMembers;
    if (isByMembers) section.querySelector("h2").after(list);
    else section.append(list);
  }
  const isMatch = missing.length === 0 || isByMembers;
  for (const part of parts) part.hidden = !isMatch;
  return isMatch;
}

function applyFilter() {
  const words = filter.value.toLowerCase().split(/\s+/).filter(Boolean);
  const matches = groups.filter((group) => filterGroup(group, words)).length;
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
  const label = source.dataset.label ?? "Copy";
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
