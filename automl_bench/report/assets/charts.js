// Each chart is drawn when it nears the screen, and again when its width or the theme changes.

const CHART_CONFIG = {
  displaylogo: false,
  modeBarButtons: [["toImage", "resetScale2d"]],
  showTips: false,
};
const TOUCH = matchMedia("(pointer: coarse)").matches; // there, dragging must scroll the page

function chartTemplate() {
  const style = getComputedStyle(document.body);
  const [ink, soft, grid, surface] = ["ink", "soft", "grid", "surface"].map((name) =>
    style.getPropertyValue(`--${name}`).trim(),
  );
  const axis = {
    gridcolor: grid,
    zeroline: false,
    zerolinecolor: soft,
    tickcolor: soft,
    ticklabelstandoff: 5,
    title: { standoff: 10, font: { size: 12 } },
  };
  return {
    data: { heatmap: [{ textfont: { color: ink, size: 12 } }], scatter: [{ textfont: { color: ink } }] },
    layout: {
      font: { family: style.fontFamily, size: 12, color: soft },
      paper_bgcolor: surface,
      plot_bgcolor: surface,
      margin: { l: 8, r: 16, t: 24, b: 8 },
      legend: { orientation: "h", x: 0, y: 1.02, yanchor: "bottom", bgcolor: "rgba(0,0,0,0)" },
      modebar: { bgcolor: surface, color: soft, activecolor: ink },
      hovermode: "closest",
      hoverlabel: { bgcolor: surface, bordercolor: soft, font: { color: ink } },
      dragmode: TOUCH ? false : "zoom",
      bargap: 0.08,
      xaxis: axis,
      yaxis: axis,
    },
  };
}

function drawChart(plot) {
  const template = chartTemplate();
  const width = plot.clientWidth;
  const look = `${width} ${template.layout.paper_bgcolor}`;
  if (!plot.checkVisibility() || !width || plot.dataset.look === look) return;
  plot.dataset.look = look;
  plot.source ??= plot.querySelector("script").textContent;
  const { data, layout } = JSON.parse(plot.source);
  Plotly.newPlot(plot, data, { ...layout, template, width }, CHART_CONFIG);
}

const nearCharts = new Set();
const redrawCharts = () => nearCharts.forEach(drawChart);
const nearness = new IntersectionObserver(
  (entries) => {
    for (const { target, isIntersecting } of entries) nearCharts[isIntersecting ? "add" : "delete"](target);
    redrawCharts();
  },
  { rootMargin: "400px" },
);
document.querySelectorAll(".plot").forEach((plot) => nearness.observe(plot));
addEventListener("resize", redrawCharts);
document.addEventListener("toggle", redrawCharts, true);

addEventListener("beforeprint", () => {
  document.documentElement.classList.add("printing");
  document.querySelectorAll(".plot").forEach(drawChart);
});
addEventListener("afterprint", () => {
  document.documentElement.classList.remove("printing");
  redrawCharts();
});
