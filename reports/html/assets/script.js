// The page is whole without this. It adds the filter, and unfolds everything for printing.
const filter = document.getElementById("filter");
if (filter) {
  const rows = [...document.querySelectorAll("[data-section]")].map((row) => {
    const section = document.getElementById(row.dataset.section);
    return { row, section, text: `${row.textContent} ${section?.textContent ?? ""}`.toLowerCase() };
  });
  filter.hidden = false;
  filter.addEventListener("input", () => {
    const words = filter.value.toLowerCase().split(/\s+/);
    for (const { row, section, text } of rows) {
      row.hidden = !words.every((word) => text.includes(word));
      if (section) section.hidden = row.hidden;
    }
    document.getElementById("no-match").hidden = rows.some(({ row }) => !row.hidden);
  });
}
addEventListener("beforeprint", () => {
  for (const details of document.querySelectorAll("details")) details.open = true;
});
