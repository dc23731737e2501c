import { card } from './card.js';
import { h } from './dom.js';
import { duration, secondsSince } from './format.js';

// More steps than this would push everything else off the screen.
const SHOWN = 12;

export function stepsCard(r) {
  const steps = r.steps ?? [];
  const from = Math.max(0, Math.min((r.step ?? 0) - SHOWN / 2, steps.length - SHOWN));
  const later = steps.length - from - SHOWN;
  const shown = [
    from > 0 && { state: 'Done', title: `${from} earlier` },
    ...steps.slice(from, from + SHOWN),
    later > 0 && { state: 'Pending', title: `${later} more` },
  ];
  return card('steps', r.run ? 'Steps' : 'Steps of the next release', r.step && `${r.step} of ${r.stepCount}`,
    h(`ol.timeline.${r.standing.group}`, shown.filter(Boolean).map((step) => item(step, r.timers))));
}

function item({ state, title, gate }, timers) {
  const since = state === 'Current' && timers.stepSince;
  return h(`li.${state.toLowerCase()}.${gate ? 'gate' : ''}`, { 'aria-current': state === 'Current' && 'step' },
    h('span.node'), h('span.label', title), state === 'Done' && h('span.unseen', ', done'),
    since && h('span.since', `for ${duration(secondsSince(since))}`));
}
