// The links work without this. It adds zoom, sorting, the plot's pointer and the keys, and keeps the plot in sight when
// a link is followed. What is shown is always named in the address, so that the address can be shared.

const rowOf = (section, index) => document.getElementById(`${section.id}-${index}`);
const indexOf = (row) => Number(row.id.split("-")[1]);

// The rows that the plots of a section show, as a start and an end.
const rangeOf = (section) => [Number(section.dataset.from ?? 0), Number(section.dataset.to ?? section.dataset.rows)];

function show(row, isCentred = true) {
  const section = row.closest("section");
  const [from, to] = rangeOf(section);
  if (indexOf(row) < from || indexOf(row) >= to) zoom(section, null);
  const earlier = section.querySelector(".shown");
  earlier?.classList.remove("shown");
  earlier?.querySelectorAll("a").forEach((link) => (link.tabIndex = -1));
  row.classList.add("shown");
  row.querySelectorAll("a").forEach((link) => (link.tabIndex = 0));
  describe(row);

  // A run of rows has only an estimated height until it is laid out, so those that will be in sight are laid out now.
  const run = row.parentNode;
  for (const near of [run.previousElementSibling, run, run.nextElementSibling]) near?.classList.add("laid-out");
  const listing = row.closest(".listing");
  listing.scrollIntoView({ block: "nearest" });
  const offset = row.getBoundingClientRect().top - listing.getBoundingClientRect().top;
  const isInSight = offset > 40 && offset < listing.clientHeight - 60;
  if (isCentred || !isInSight) listing.scrollTop += offset - listing.clientHeight / 3;
}

function describe(row) {
  const readout = row.closest("section").querySelector(".readout");
  const [number, live, text, line] = ["i", "b", "code", "cite"].map((part) => row.querySelector(part)?.textContent);
  if (readout) readout.textContent = `${number}: ${live} live, ${text}${line ? ` (${line})` : ""}`;
}

// `loop` is a line of the table of loops, or null for the whole function.
function zoom(section, loop) {
  section.dataset.from = loop?.dataset.from ?? 0;
  section.dataset.to = loop?.dataset.to ?? section.dataset.rows;
  const [from, to] = rangeOf(section);
  for (const plot of section.querySelectorAll(".plot")) {
    plot.style.setProperty("--from", from);
    plot.style.setProperty("--count", to - from);
    for (const svg of plot.querySelectorAll("svg")) Object.assign(svg.viewBox.baseVal, { x: from, width: to - from });
    plot.querySelectorAll(".ticks span").forEach((tick, index, ticks) => {
      tick.textContent = from + Math.floor(((to - from - 1) * index) / (ticks.length - 1));
    });
    const peak = plot.querySelector(".peak");
    const row = Number(peak?.style.getPropertyValue("--row"));
    if (peak) peak.hidden = row < from || row >= to;
  }
  section.querySelector(".unzoom").hidden = !loop;
  section.querySelector("output").textContent = loop ? totals(loop) : "";
}

function totals(loop) {
  const names = [...loop.closest("table").tHead.rows[0].cells].map((cell) => cell.textContent.toLowerCase());
  const figures = [...loop.cells].map((cell, index) => [names[index], cell.textContent]);
  return figures.filter(([, text]) => text && text !== "–").map((figure) => figure.join(" ")).join(", ");
}

// Shows what the address names.
function follow() {
  const target = document.getElementById(location.hash.slice(1));
  const section = target?.closest("section");
  if (target?.matches(".listing p")) {
    show(target);
  } else if (target?.matches(".loops tr")) {
    // The browser scrolls to the line of the table, and it is the plot that has changed.
    zoom(section, target);
    section.querySelector(".plot")?.scrollIntoView();
    show(rowOf(section, target.dataset.from));
  }
}

function go(id) {
  history.pushState(null, "", `#${id}`);
  follow();
}

// The next row of the class `name` within the zoom, going round at its end.
function goToNext(section, name) {
  const [from, to] = rangeOf(section);
  const current = section.querySelector(".shown");
  const rows = [...section.querySelectorAll(`.listing p.${name}`)].filter((row) => indexOf(row) >= from && indexOf(row) < to);
  const next = rows.find((row) => !current || indexOf(row) > indexOf(current)) ?? rows[0];
  if (next) go(next.id);
  else section.querySelector(".readout, output").textContent = "There is none in this loop.";
}

// The row under the pointer. On a strip it is the nearest row that has a mark.
function rowAt(event) {
  const area = event.target.closest(".area, [data-marks]");
  if (!area) return null;
  const section = area.closest("section");
  const [from, to] = rangeOf(section);
  const { left, width } = area.getBoundingClientRect();
  const index = Math.floor(from + ((event.clientX - left) / width) * (to - from));
  if (!area.dataset.marks) return rowOf(section, index);
  const distance = (row) => Math.abs(indexOf(row) - index);
  return [...section.querySelectorAll(`.listing p.${area.dataset.marks}`)].reduce((a, b) => (distance(b) < distance(a) ? b : a));
}

// Figures go from high to low at first, and names from A to Z.
function sortBy(heading) {
  const table = heading.closest("table");
  const isDescending = heading.ariaSort ? heading.ariaSort === "ascending" : heading.matches(".number");
  table.querySelector("[aria-sort]")?.removeAttribute("aria-sort");
  heading.ariaSort = isDescending ? "descending" : "ascending";
  const parts = table.matches(".overview") ? [...table.tBodies] : [...table.tBodies[0].rows];
  const key = (part) => (part.rows?.[0] ?? part).cells[heading.cellIndex].textContent.replace(/^near /, "");
  const { compare } = new Intl.Collator("en", { numeric: true });
  parts.sort((a, b) => (isDescending ? -1 : 1) * compare(key(a), key(b)));
  parts.forEach((part) => part.parentNode.append(part));
}

document.addEventListener("click", (event) => {
  const { target } = event;
  const section = target.closest("section");
  const link = target.closest("section a");
  if (target.matches("th button")) {
    sortBy(target.parentNode);
  } else if (target.dataset.next) {
    goToNext(section, target.dataset.next);
  } else if (target.matches(".unzoom")) {
    zoom(section, null);
    section.querySelector(".listing").focus({ preventScroll: true });
    history.pushState(null, "", `#${section.id}`);
  } else if (target.dataset.loop) {
    go(target.dataset.loop);
  } else if (link && !event.ctrlKey && !event.metaKey && !event.shiftKey) {
    event.preventDefault();
    // So that Back returns to the wait whose link was followed.
    const from = link.closest(".listing p");
    if (from) history.replaceState(null, "", `#${from.id}`);
    go(link.getAttribute("href").slice(1));
    section.querySelector(".listing").focus({ preventScroll: true });
  } else if (section && !link) {
    const row = rowAt(event);
    if (row) go(row.id);
  }
});

document.addEventListener("keydown", (event) => {
  const section = event.target.closest(".listing")?.closest("section");
  const step = { ArrowDown: 1, ArrowUp: -1, PageDown: 20, PageUp: -20, End: Infinity, Home: -Infinity }[event.key];
  if (!section || !step || event.altKey || event.ctrlKey || event.metaKey) return;
  const [from, to] = rangeOf(section);
  const current = section.querySelector(".shown");
  const row = rowOf(section, Math.max(from, Math.min(to - 1, (current ? indexOf(current) : from - 1) + step)));
  if (!row) return;
  event.preventDefault();
  row.closest(".listing").focus({ preventScroll: true });
  history.replaceState(null, "", `#${row.id}`);
  show(row, false);
});

document.addEventListener("pointermove", (event) => {
  const row = event.target.closest?.(".main .area") && rowAt(event);
  if (row) describe(row);
});

addEventListener("popstate", follow);
// After the browser's own jump to the address, which goes by the estimated heights of the runs.
addEventListener("load", () => setTimeout(follow));
