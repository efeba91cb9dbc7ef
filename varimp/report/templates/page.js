"use strict";

// Only buttons that work offline.
const CONFIG = {
  responsive: true,
  displaylogo: false,
  typesetMath: false,
  modeBarButtons: [["zoom2d", "pan2d", "resetScale2d"]],
};

function saveAsSvg(chart) {
  const words = chart.getAttribute("aria-label").toLowerCase().match(/[a-z0-9]+/g) ?? ["chart"];
  const filename = words.join("-").slice(0, 80);
  return Plotly.downloadImage(chart, { format: "svg", filename, width: chart.clientWidth, height: chart.clientHeight });
}

async function drawCharts() {
  for (const figure of document.querySelectorAll("figure")) {
    const chart = figure.querySelector(".chart");
    const { data, layout } = JSON.parse(figure.querySelector("script").textContent);
    figure.querySelector("button").addEventListener("click", () => saveAsSvg(chart));
    await Plotly.newPlot(chart, data, layout, CONFIG);
    await new Promise((resume) => setTimeout(resume)); // the page can be read while the rest is drawn
  }
}

window.chartsDrawn = drawCharts();
