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
const search = document.getElementById("search");
const cardOf = (row) => document.getElementById(row.dataset.card ?? "");
function filter() {
  // "warm eq, cool" finds warm under EQ, and cool under any effect.
  const rows = all(".heat tbody tr");
  const wanted = search.value.toLowerCase().split(",").map((part) => part.match(/[^\s()]+/g)).filter(Boolean);
  for (const row of rows) {
    const word = row.dataset.word.toLowerCase(), effect = row.querySelector("small").textContent.toLowerCase();
    const fits = (terms) => terms.every((term) => word.includes(term) || term === effect);
    row.hidden = wanted.length > 0 && !wanted.some(fits);
    if (cardOf(row)) cardOf(row).hidden = row.hidden;
  }
  search.nextElementSibling.textContent = `${rows.filter((row) => !row.hidden).length} of ${rows.length} words`;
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
if (search) {
  search.parentNode.hidden = false;
  search.addEventListener("input", filter);
  for (const button of all(".heat button")) button.addEventListener("click", () => sortBy(button.parentNode));
}

// A table that is wider than the screen says so, as it may be cut where a column ends.
for (const box of all(".scroll")) {
  const hint = Object.assign(document.createElement("p"), {className: "aside hint", textContent: "Scroll sideways for more columns →", hidden: true});
  box.before(hint);
  new ResizeObserver(() => { hint.hidden = box.scrollWidth <= box.clientWidth + 1; }).observe(box);
}

// A link opens what it points to, and all that is folded around that.
function reveal(hash) {
  const target = document.getElementById(hash.slice(1));
  if (!target) return;
  if (target.hidden) {
    search.value = "";
    filter();
  }
  for (let part = target; part; part = part.parentElement) {
    if (part.tagName === "DETAILS") part.open = true;
  }
  target.scrollIntoView();
}
for (const link of all('a[href^="#"]')) link.addEventListener("click", () => reveal(link.hash));
addEventListener("hashchange", () => reveal(location.hash));
reveal(location.hash);
