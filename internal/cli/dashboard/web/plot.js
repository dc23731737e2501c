// Time plots. Every x is a percentage, so a plot fits its card with no script and no stretched text.

import { h, svg } from './dom.js';
import { clock } from './format.js';

const HEIGHT = 104;

/**
 * Draws series against bounds.
 *   series: [{tone, points: [{time, value, tone, label}]}]; a point with no value is a gap, marked on the axis
 *   min, max: the bounds, if any; what lies outside is shaded
 *   marks: [{time, label}], written above the plot
 *   floor, ceiling: values that the axis need not go beyond
 */
export function plot({ label, series, min, max, marks = [], floor = -Infinity, ceiling = Infinity }) {
  const points = series.flatMap((s) => s.points);
  const times = points.map((p) => Date.parse(p.time));
  const [start, end] = [Math.min(...times), Math.max(...times)];
  const x = (time) => (end > start ? 3 + (94 * (Date.parse(time) - start)) / (end - start) : 50);
  const ticks = niceTicks([...points.map((p) => p.value), min, max].filter(Number.isFinite), { min, max, floor, ceiling });
  const y = (value) => +(HEIGHT * (1 - (value - ticks[0]) / (ticks.at(-1) - ticks[0]))).toFixed(1);
  const at = (time) => `${x(time).toFixed(2)}%`;
  return h('div.plot', svg('svg', { height: HEIGHT, role: 'img', 'aria-label': label },
    ticks.map((tick) => [rule('grid', y(tick)), svg('text.y', { x: -7, y: y(tick) }, tickLabel(tick))]),
    min !== undefined && outside(y(min), HEIGHT),
    max !== undefined && outside(y(max), 0),
    spaced(marks, x).map((mark) => [
      svg('line.grid', { x1: at(mark.time), x2: at(mark.time), y1: -16, y2: HEIGHT }),
      svg('text.mark', { x: at(mark.time), dx: 4, y: -8 }, mark.label),
    ]),
    series.map((s) => svg(`g.${s.tone}`, segments(s.points, at, y), s.points.map((p) => dot(p, at, y)))),
    points.length > 0 && svg('text', { y: HEIGHT + 17 }, clock(start)),
    end > start && svg('text.end', { x: '100%', y: HEIGHT + 17 }, clock(end))));
}

const rule = (kind, y) => svg(`line.${kind}`, { x2: '100%', y1: y, y2: y });

const outside = (bound, edge) =>
  [svg('rect.outside', { y: Math.min(bound, edge), width: '100%', height: Math.abs(edge - bound) }), rule('bound', bound)];

function segments(points, at, y) {
  return points.slice(1).map((to, i) => {
    const from = points[i];
    return from.value !== undefined && to.value !== undefined &&
      svg('line.series', { x1: at(from.time), y1: y(from.value), x2: at(to.time), y2: y(to.value) });
  });
}

function dot({ time, value, tone = '', label }, at, y) {
  const gap = value === undefined;
  return svg(`circle.${gap ? 'gap' : 'point'}.${tone}`, { cx: at(time), cy: gap ? HEIGHT : y(value), r: 3 }, svg('title', `${clock(time)}  ${label}`));
}

/** Leaves out each mark that the next would overprint. */
const spaced = (marks, x) => marks.filter((mark, i) => i === marks.length - 1 || x(marks[i + 1].time) - x(mark.time) > 14);

/** Returns round values that span all of values, with some room beyond each bound. */
function niceTicks(values, { min, max, floor, ceiling }) {
  let [low, high] = values.length ? [Math.min(...values), Math.max(...values)] : [0, 1];
  if (low === high) high = Math.min(low + (Math.abs(low) / 10 || 1), ceiling);
  if (low === high) low -= 1;
  const room = (high - low) / 8;
  if (min !== undefined) low = Math.min(low, Math.max(min - room, floor));
  if (max !== undefined) high = Math.max(high, Math.min(max + room, ceiling));
  const rough = (high - low) / 4;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * ([1, 2, 5].find((n) => n * power >= rough) ?? 10);
  const first = Math.floor(low / step + 1e-9);
  const count = Math.min(Math.ceil(high / step - 1e-9) - first, 6);
  return count > 0 ? Array.from({ length: count + 1 }, (_, i) => (first + i) * step) : [low, high];
}

const compact = new Intl.NumberFormat('en', { notation: 'compact', maximumSignificantDigits: 5 });

const tickLabel = (value) => (value && Math.abs(value) < 1e-3 ? value.toExponential(1) : compact.format(value + 0));
