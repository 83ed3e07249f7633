// The links work without this. It adds the plot's pointer, and keeps the plot in sight when a link is followed.
function show(row) {
  document.querySelector(".shown")?.classList.remove("shown");
  row.classList.add("shown");
  const listing = row.closest(".listing");
  listing.scrollIntoView({ block: "nearest" });
  const centre = () => {
    listing.scrollTop += row.getBoundingClientRect().top - listing.getBoundingClientRect().top - listing.clientHeight / 3;
  };
  centre();
  // The runs around the row take their true height only once they are in sight.
  requestAnimationFrame(() => requestAnimationFrame(centre));
}

function rowAt(event) {
  const section = event.target.closest("section");
  const { left, width } = event.target.getBoundingClientRect();
  const index = Math.floor(((event.clientX - left) / width) * section.dataset.rows);
  return document.getElementById(`${section.id}-${index}`);
}

document.addEventListener("click", (event) => {
  const link = event.target.closest("section a");
  const row = link ? document.querySelector(link.getAttribute("href")) : event.target.matches(".area") && rowAt(event);
  if (!row) return;
  event.preventDefault();
  // So that Back returns to the wait whose link was followed.
  const from = link?.closest(".listing p");
  if (from) history.replaceState(null, "", `#${from.id}`);
  history.pushState(null, "", `#${row.id}`);
  show(row);
});

addEventListener("popstate", () => {
  const row = document.getElementById(location.hash.slice(1));
  if (row?.matches(".listing p")) show(row);
});

document.addEventListener("pointermove", (event) => {
  const readout = event.target.matches(".area") && event.target.closest("svg").nextElementSibling;
  const row = readout && readout.matches(".readout") && rowAt(event);
  if (!row) return;
  const [number, live, text] = ["i", "b", "code"].map((part) => row.querySelector(part).textContent);
  readout.textContent = `${number}: ${live} live, ${text}`;
});
