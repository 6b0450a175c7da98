// The theme, the pages of a suite, sortable tables and the metric switch.

const prefersDark = matchMedia("(prefers-color-scheme: dark)");

function setTheme(dark) {
  document.documentElement.classList.toggle("dark", dark);
  redrawCharts();
}

// A suite shows one article at a time: the one that the address points into.
function showArticle() {
  const target = document.getElementById(location.hash.slice(1)) ?? document.querySelector("article");
  const shown = target?.closest("article");
  if (!shown?.hidden) return;
  for (const article of document.querySelectorAll("article")) article.hidden = article !== shown;
  target.scrollIntoView();
}

function sortBy(heading) {
  const body = heading.closest("table").tBodies[0];
  const sign = heading.ariaSort === "ascending" ? -1 : 1;
  for (const other of heading.parentElement.cells) other.ariaSort = null;
  heading.ariaSort = sign > 0 ? "ascending" : "descending";
  const valueOf = (row) => {
    const cell = row.cells[heading.cellIndex];
    return cell.dataset.value ?? cell.textContent.trim();
  };
  const rows = [...body.rows].sort((first, second) => {
    const [a, b] = [valueOf(first), valueOf(second)];
    if (!a || !b) return !a - !b; // empty cells go last either way
    return sign * (isNaN(a - b) ? a.localeCompare(b, undefined, { numeric: true }) : a - b);
  });
  body.append(...rows);
}

function showMetric(button) {
  for (const other of button.parentElement.children) other.ariaPressed = other === button;
  for (const leaderboard of button.closest("section").querySelectorAll("[data-metric]")) {
    leaderboard.hidden = leaderboard.dataset.metric !== button.value;
  }
}

document.addEventListener("click", ({ target }) => {
  if (target.matches("#theme")) setTheme(!document.documentElement.classList.contains("dark"));
  if (target.matches(".sortable th button")) sortBy(target.parentElement);
  if (target.matches(".switch button")) showMetric(target);
});
prefersDark.addEventListener("change", () => setTheme(prefersDark.matches));
addEventListener("hashchange", showArticle);
setTheme(prefersDark.matches);
showArticle();
