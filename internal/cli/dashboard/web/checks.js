import { blank, card } from './card.js';
import { h } from './dom.js';
import { badge, number } from './format.js';
import { plot } from './plot.js';
import { watching } from './watch.js';

const RESULTS = {
  Pass: { category: 'settled', label: 'Pass' },
  Fail: { category: 'failed', label: 'Fail' },
  Pending: { category: 'running', label: 'Pending' },
  NoData: { category: 'attention', label: 'No data' },
  Error: { category: 'attention', label: 'Error' },
};
const UNMEASURED = { category: 'idle', label: 'Not measured yet' };

export function checksCard(r) {
  if (!r.checks && !r.steps) return card('checks', 'Checks', null, blank(`They are not known until CanaryPolicy ${r.policy} has been read.`));
  if (!r.checks && r.steps.some((step) => step.entry?.metrics)) return card('checks', 'Checks', null, blank('Only steps have metrics. Each is shown at its step.'));
  if (!r.checks) return card('checks', 'Checks', null, blank('This Canary has no metrics, so no measurement can roll it back.'));
  const ofLastRun = r.checks.some((check) => check.result) && (r.watch && r.watch.state !== 'Undone' ? 'from the watch' : 'from the last release');
  const failed = h(r.failedChecks ? 'span.toned.failed' : 'span', `${r.failedChecks} failed ${r.failedChecks === 1 ? 'round' : 'rounds'}, ${watching(r) ? 'is undone' : 'rolls back'} at ${r.threshold}`);
  return card('checks', watching(r) ? 'Checks of the primary' : 'Checks', r.run || watching(r) ? failed : ofLastRun, h('div.checks', r.checks.map(figure)));
}

function figure(check) {
  const { name, result, value, unit, message } = check;
  return h('figure',
    h('figcaption',
      h('div', h('h3', name), h('span.muted', [bounds(check), check.dryRun && 'dry run'].filter(Boolean).join(', '))),
      h('div.reading', value !== undefined && h('span.figure', { title: value }, number(shortened(check), unit)), badge(RESULTS[result] ?? UNMEASURED))),
    trail(check),
    message && h('p.note', message));
}

// A value keeps its digits where fewer would put it on a bound, or across one.
function shortened({ value, min, max }) {
  const short = Math.abs(value) < 1000 ? Number(value.toPrecision(4)) : Math.round(value);
  const sameSide = (bound) => bound === undefined || Math.sign(short - bound) === Math.sign(value - bound);
  return sameSide(min) && sameSide(max) ? short : value;
}

function bounds({ min, max, unit }) {
  if (min !== undefined && max !== undefined) return `from ${number(min, unit)} to ${number(max, unit)}`;
  if (min !== undefined) return `at least ${number(min, unit)}`;
  return max !== undefined ? `at most ${number(max, unit)}` : '';
}

function trail({ name, trail: readings = [], min, max, unit }) {
  const points = readings.map(({ time, value, result, weight = 0 }) => ({
    time, value, tone: result === 'Pass' ? '' : RESULTS[result]?.category,
    label: `${value === undefined ? RESULTS[result]?.label : number(value, unit)} at ${weight}% of traffic`,
  }));
  const shifts = readings.filter((reading, i) => reading.weight && reading.weight !== readings[i - 1]?.weight);
  const unsigned = readings.every(({ value = 0 }) => value >= 0);
  return plot({
    label: `${name}: ${points.map((p) => p.label).join('; ')}`,
    series: [{ tone: 'canary', points }], min, max,
    marks: shifts.map(({ time, weight }) => ({ time, label: `at ${weight}%` })),
    floor: unsigned ? 0 : -Infinity, ceiling: unit === '%' ? 100 : Infinity,
  });
}
