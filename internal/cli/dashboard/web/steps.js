import { blank, card } from './card.js';
import { h, svg } from './dom.js';
import { duration, secondsSince } from './format.js';

// More steps than this would push everything else off the screen.
const SHOWN = 12;

export function stepsCard(r) {
  if (!r.steps) return card('steps', 'Steps', null, blank(`They are not known until CanaryPolicy ${r.policy} has been read.`));
  const { steps } = r;
  const from = Math.max(0, Math.min((r.step ?? 0) - SHOWN / 2, steps.length - SHOWN));
  const later = steps.length - from - SHOWN;
  const shown = [
    from > 0 && { state: 'Done', title: `${from} earlier` },
    ...steps.slice(from, from + SHOWN),
    later > 0 && { state: 'Pending', title: `${later} more` },
    watchStep(r),
  ];
  return card('steps', r.run ? 'Steps' : 'Steps of the next release', r.step && `${r.step} of ${r.stepCount}`,
    h(`ol.timeline.${r.standing.category}`, shown.filter(Boolean).map((step) => item(step, r))));
}

// The watch follows the run, so it is not counted among the steps.
function watchStep({ run, watch, watchSeconds, watchSecondsLeft }) {
  const seconds = run ? watchSecondsLeft : watchSeconds;
  return seconds > 0 && watch?.state !== 'Watching' && { state: 'Pending', title: `Watch in production for ${duration(seconds)}` };
}

function item({ state, title, gate, weight = 0, entry }, { timers, stepEndsAt }) {
  const since = state === 'Current' && timers.stepSince;
  const left = state === 'Current' && stepEndsAt && -secondsSince(stepEndsAt);
  return h(`li.${state.toLowerCase()}.${gate ? 'gate' : ''}`, { 'aria-current': state === 'Current' && 'step' },
    h('span.node'), h('span.label', title), state === 'Done' && h('span.unseen', ', done'),
    entry && [share(weight, entry), details(entry).filter(Boolean).map((text) => h('span.detail', text))],
    left > 0 ? h('span.since', `${duration(left)} left`) : since && h('span.since', `for ${duration(secondsSince(since))}`));
}

// A dashed bar is not a share of all requests: it is copies, or only those that match.
function share(weight, { match, mirror }) {
  const end = { y1: '50%', y2: '50%' };
  return svg('svg.share', { 'aria-hidden': 'true' }, svg('line.track', { ...end, x2: '100%' }),
    svg(`line.${match || mirror ? 'part' : 'all'}`, { ...end, x2: `${mirror ? 100 : weight}%` }));
}

const details = ({ seconds, match, pods, metrics, hooks }) => [
  [duration(seconds), pods && `${pods} ${pods === 1 ? 'pod' : 'pods'}`].filter(Boolean).join(', '),
  match,
  metrics && `checks ${metrics.join(', ')}`,
  hooks && `hooks ${hooks.join(', ')}`,
];
