const collator = new Intl.Collator(undefined, { numeric: true });

function sortBy(heading) {
  const body = heading.closest("table").tBodies[0];
  const numeric = heading.classList.contains("n");
  const direction = heading.ariaSort === "ascending" ? -1 : 1;
  for (const other of heading.parentElement.cells) other.removeAttribute("aria-sort");
  heading.ariaSort = direction > 0 ? "ascending" : "descending";

  const entries = Array.from(body.rows, (row) => {
    const cell = row.cells[heading.cellIndex];
    return { row, text: cell.textContent, number: Number(cell.dataset.n) };
  });
  // Empty cells go last in both directions.
  entries.sort(
    (a, b) => !a.text - !b.text || direction * (numeric ? a.number - b.number || 0 : collator.compare(a.text, b.text)),
  );
  body.replaceChildren();
  for (const { row } of entries) body.append(row);
}

for (const heading of document.querySelectorAll("th")) heading.addEventListener("click", () => sortBy(heading));
