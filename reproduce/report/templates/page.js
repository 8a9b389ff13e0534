const all = (selector, within = document) => [...within.querySelectorAll(selector)];

// Each clip is stored once, and handed to a word's players when that word is opened.
const clips = JSON.parse(document.getElementById("clips")?.textContent ?? "{}");
for (const card of all(".word")) {
  const update = () => {
    for (const player of all("audio", card)) {
      if (player.src && !card.open) player.pause();
      if (!player.src && card.open) player.src = "data:audio/mpeg;base64," + clips[player.dataset.clip];
    }
  };
  card.addEventListener("toggle", update);
  update();
}
document.addEventListener("play", (event) => {
  for (const player of all("audio[src]")) {
    if (player !== event.target) player.pause();
  }
}, true);

// A word's card is hidden and sorted with its row.
const cardOf = (row) => document.getElementById(row.dataset.card ?? "");
// The rated words of Figure 2 are found too, in a copy of its table.
const rated = document.querySelector("#rated-each-word table")?.cloneNode(true);
if (rated) document.querySelector("#rated-found .scroll")?.append(rated);
function filter(finder) {
  // "warm under eq, cool" finds warm under EQ, and cool under any effect.
  const search = finder.querySelector("input");
  const query = search.value.toLowerCase().replace(/ (under|with)\b/g, " ");
  const wanted = query.split(",").map((part) => part.match(/[^\s()]+/g)).filter(Boolean);
  const fits = (word, label) => wanted.some((terms) =>
    terms.every((term) => word.toLowerCase().includes(term) || label.toLowerCase().split(/,? /).includes(term)));
  const rows = all(".heat tbody tr", finder), ratedRows = all(".rated tbody tr:has(td)", finder);
  for (const row of rows) {
    row.hidden = wanted.length > 0 && !fits(row.dataset.word, row.querySelector("small").textContent);
    if (cardOf(row)) cardOf(row).hidden = row.hidden;
  }
  for (const row of ratedRows) row.hidden = !fits(row.cells[0].textContent, row.cells[1].textContent);
  const [found, foundRated] = [rows, ratedRows].map((each) => each.filter((row) => !row.hidden));
  finder.querySelector(".scroll").hidden = !found.length;
  for (const box of all(".rated", finder)) box.hidden = !foundRated.length;
  if (found.length === 1 && cardOf(found[0])) cardOf(found[0]).open = true;
  search.nextElementSibling.textContent = `${found.length} of ${rows.length} words`
    + (foundRated.length ? `, and ${foundRated.length} of ${ratedRows.length} rated words` : "");
}
function sortBy(heading) {
  const column = heading.cellIndex, body = heading.closest("table").tBodies[0];
  const sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
  for (const other of heading.parentNode.cells) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
  const value = (row) => parseFloat(row.cells[column].dataset.value);
  const byWord = (a, b) => sign * a.dataset.word.localeCompare(b.dataset.word);
  const byValue = (a, b) => isNaN(value(a)) - isNaN(value(b)) || sign * (value(a) - value(b)) || 0;
  for (const row of [...body.rows].sort(column ? byValue : byWord)) {
    body.append(row);
    cardOf(row)?.parentNode.append(cardOf(row));
  }
}
for (const finder of all(".finder")) {
  const search = finder.querySelector("input");
  search.parentNode.hidden = false;
  search.addEventListener("input", () => filter(finder));
  // After Back, the browser puts the query back without an input event, once the page is shown.
  addEventListener("pageshow", () => setTimeout(() => search.value && filter(finder)));
  for (const button of all(".heat button", finder)) button.addEventListener("click", () => sortBy(button.parentNode));
}

// A table that is wider than the screen says so, as it may be cut where a column ends.
for (const box of all(".scroll")) {
  const hint = Object.assign(document.createElement("p"), {className: "aside hint", textContent: "Scroll sideways for more columns →", hidden: true});
  box.before(hint);
  new ResizeObserver(() => {
    hint.hidden = box.scrollWidth <= box.clientWidth + 1;
    // Or a link that gets the focus could stay under the headings.
    box.style.scrollPaddingTop = `${(box.querySelector("thead")?.offsetHeight ?? 0) + 4}px`;
  }).observe(box);
}

// On paper nothing scrolls, so each table is shrunk to fit.
const PRINTED_WIDTH_PX = 670;  // of A4, within the margins that the style sets
addEventListener("beforeprint", () => {
  for (const table of all(".scroll table")) {
    table.style.width = "min-content";
    table.style.setProperty("--fit", Math.min(1, PRINTED_WIDTH_PX / table.offsetWidth));
    table.style.width = "";
  }
});

// A link opens what it points to, and all that is folded around that.
function reveal(hash) {
  const target = document.getElementById(hash.slice(1));
  if (!target) return;
  if (target.hidden) {
    const search = document.getElementById("search");
    search.value = "";
    filter(search.closest(".finder"));
  }
  for (let part = target; part; part = part.parentElement) {
    if (part.tagName === "DETAILS") part.open = true;
  }
  target.scrollIntoView();
}
for (const link of all('a[href^="#"]')) link.addEventListener("click", () => reveal(link.hash));
addEventListener("hashchange", () => reveal(location.hash));
reveal(location.hash);
