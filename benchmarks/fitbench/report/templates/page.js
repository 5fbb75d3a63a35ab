// Sorting and highlighting. The page is complete without either.
function sortBy(table, heading) {
  const sign = heading.ariaSort === "ascending" ? -1 : 1;
  for (const other of heading.parentNode.cells) other.ariaSort = null;
  heading.ariaSort = sign > 0 ? "ascending" : "descending";
  const compare = (a, b) => {
    const [first, second] = [a, b].map((row) => row.cells[heading.cellIndex]);
    if (!("value" in first.dataset)) {
      return sign * first.textContent.localeCompare(second.textContent, "en", { numeric: true });
    }
    const [x, y] = [first, second].map((cell) => Number(cell.dataset.value));
    return isNaN(x) - isNaN(y) || sign * (x - y) || 0; // what is missing goes last, both ways
  };
  for (const group of table.tBodies) {
    const rows = [...group.querySelectorAll(".row")].sort(compare);
    const reason = (row) => (row.nextElementSibling?.matches(".why") ? row.nextElementSibling : []);
    group.append(...rows.flatMap((row) => [row].concat(reason(row))));
  }
}

for (const table of document.querySelectorAll(".sortable")) {
  for (const heading of table.tHead.rows[0].cells) {
    const button = document.createElement("button");
    button.append(...heading.childNodes);
    button.addEventListener("click", () => sortBy(table, heading));
    heading.append(button);
  }
}

for (const figure of document.querySelectorAll("figure")) {
  const highlight = (series) => {
    for (const part of figure.querySelectorAll("[data-series]")) {
      part.classList.toggle("dimmed", Boolean(series) && part.dataset.series !== series);
    }
  };
  figure.onpointerover = ({ target }) => highlight(target.closest("[data-series]")?.dataset.series);
  figure.onmouseleave = () => highlight();
}

addEventListener("beforeprint", () => {
  for (const details of document.querySelectorAll("details")) details.open = true;
});
