// <reading-plot> draws its series property: {field, points, gaps, from, to}, with times in milliseconds.
import { dateTime } from "./format.js";

const HEIGHT = 280;
const dark = matchMedia("(prefers-color-scheme: dark)");

class ReadingPlot extends HTMLElement {
  #series;
  #chart;
  #zoomed = false;
  #resizer = new ResizeObserver(() => this.#chart?.setSize({ width: this.clientWidth, height: HEIGHT }));
  #repaint = () => this.#chart?.redraw();

  set series(series) {
    const old = this.#series;
    this.#series = series;
    if (!this.#chart) return;
    if (series.field !== old.field || series.to - series.from !== old.to - old.from) this.#zoomed = false;
    if (this.#zoomed) return; // a refresh must not move what someone is studying
    this.#chart.setData(columns(series));
  }

  connectedCallback() {
    this.#chart = new uPlot(this.#options(), columns(this.#series), this);
    this.#resizer.observe(this);
    dark.addEventListener("change", this.#repaint);
  }

  disconnectedCallback() {
    this.#resizer.disconnect();
    dark.removeEventListener("change", this.#repaint);
    this.#chart.destroy();
    this.#chart = undefined;
  }

  #colour = (name) => () => getComputedStyle(this).getPropertyValue(name);

  #options() {
    const axis = { stroke: this.#colour("--faint"), font: "12px system-ui, sans-serif", grid: { stroke: this.#colour("--line"), width: 1 }, ticks: { show: false } };
    const widest = (_, labels) => 22 + 7 * Math.max(2, ...(labels ?? []).map((label) => label.length));
    return {
      width: this.clientWidth,
      height: HEIGHT,
      ms: 1,
      axes: [{ ...axis, space: 70, values: timeLabels, size: 32 }, { ...axis, size: widest }],
      series: [
        { label: "Time", value: (_, time) => (time === null ? "–" : dateTime(time)) },
        { label: "Value", stroke: this.#colour("--accent"), width: 1.75, value: (_, value) => value ?? "–", points: { size: 4, fill: this.#colour("--accent"), filter: isolated } },
      ],
      hooks: {
        drawAxes: [(chart) => this.#shadeGaps(chart)],
        setScale: [({ scales: { x }, data: [times] }) => (this.#zoomed = x.min > times[0] || x.max < times.at(-1))],
      },
    };
  }

  #shadeGaps(chart) {
    const { ctx, bbox } = chart;
    const x = (time) => Math.min(Math.max(chart.valToPos(time, "x", true), bbox.left), bbox.left + bbox.width);
    ctx.save();
    ctx.fillStyle = this.#colour("--gap")();
    for (const [from, to] of this.#series.gaps) ctx.fillRect(x(from), bbox.top, x(to) - x(from), bbox.height);
    ctx.restore();
  }
}

/** Lays a series out for uPlot. A null breaks the line in each gap, and one at each end makes the axis span the range. */
function columns({ points, gaps, from, to }) {
  const breaks = [from - 1, ...gaps.map(([start, end]) => (start + end) / 2), Math.max(to, points.at(-1)[0]) + 1];
  const all = [...points, ...breaks.map((time) => [time, null])].sort((a, b) => a[0] - b[0]);
  return [all.map(([time]) => time), all.map(([, value]) => value)];
}

/** Marks every reading if there is room, and otherwise those that no line reaches. */
const isolated = ({ data: [, values] }, _, roomy) =>
  roomy ? null : values.flatMap((value, i) => (value !== null && values[i - 1] === null && values[i + 1] === null ? [i] : []));

function timeLabels(_chart, times, _axis, _space, step) {
  const clock = { hour: "2-digit", minute: "2-digit", second: step < 60_000 ? "2-digit" : undefined, hourCycle: "h23" };
  return times.map((time) => {
    const date = new Date(time);
    const midnight = date.getHours() + date.getMinutes() + date.getSeconds() === 0;
    return date.toLocaleString(undefined, midnight ? { day: "numeric", month: "short" } : clock);
  });
}

customElements.define("reading-plot", ReadingPlot);
