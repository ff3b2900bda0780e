"use strict";

function makeSortable(sheet) {
  const body = sheet.querySelector("tbody");
  const headers = [...sheet.querySelectorAll("th")];
  headers.forEach((header, column) => header.addEventListener("click", () => {
    const isNumeric = header.classList.contains("r");
    const current = header.getAttribute("aria-sort");
    const descends = current ? current === "ascending" : isNumeric;
    const compare = (a, b) => isNumeric
      ? a.dataset.value - b.dataset.value
      : a.textContent.localeCompare(b.textContent, undefined, { numeric: true });
    headers.forEach((other) => other.removeAttribute("aria-sort"));
    header.setAttribute("aria-sort", descends ? "descending" : "ascending");
    body.append(...[...body.rows].sort((a, b) => (descends ? -1 : 1) * compare(a.cells[column], b.cells[column])));
  }));
  sheet.querySelector("input").addEventListener("input", (event) => {
    const wanted = event.target.value.toLowerCase();
    for (const row of body.rows) row.hidden = !row.textContent.toLowerCase().includes(wanted);
  });
}

const ROW_HEIGHT = 44;
const ROWS = 5;
const NARROWEST = 0.002;
const HUES = [212, 162, 36, 276, 348, 96, 190, 16];

// `path` runs from the whole graph to the scope that fills the top row.
function drawIcicle(area, path) {
  let rows = 0;
  function add(scopes, left, width, row, hue) {
    const scope = scopes[scopes.length - 1];
    const fullName = scopes.slice(1).map((one) => one.name).join("/") || "Whole graph";
    const tile = document.createElement("button");
    tile.appendChild(document.createElement("b")).textContent = row ? scope.name : fullName;
    tile.appendChild(document.createElement("small")).textContent = scope.detail;
    tile.title = `${fullName}\n${scope.detail}`;
    tile.style.cssText = `left:${100 * left}%;width:${100 * width}%;top:${row * ROW_HEIGHT}px;--hue:${hue}`;
    if (width < 0.035) tile.replaceChildren();
    tile.addEventListener("click", () => drawIcicle(area, row || scopes.length === 1 ? scopes : scopes.slice(0, -1)));
    area.append(tile);
    rows = Math.max(rows, row + 1);
    scope.children.forEach((child, position) => {
      const share = width * child.bytes / scope.bytes;
      if (row + 1 < ROWS && share >= NARROWEST) {
        add([...scopes, child], left, share, row + 1, row ? hue : HUES[position % HUES.length]);
      }
      left += share;
    });
  }
  area.replaceChildren();
  add(path, 0, 1, 0, HUES[0]);
  area.style.height = `${rows * ROW_HEIGHT}px`;
}

document.querySelectorAll(".sheet").forEach(makeSortable);
const icicle = document.getElementById("icicle");
if (icicle) drawIcicle(icicle, [JSON.parse(icicle.dataset.tree)]);
