// The judging of the primary after a promotion.

import { card } from './card.js';
import { h, svg } from './dom.js';
import { badge, clock, duration, secondsSince, sentence } from './format.js';

const STATES = {
  Watching: { category: 'running', label: 'Watching' },
  Passed: { category: 'settled', label: 'Passed' },
  Inconclusive: { category: 'attention', label: 'No result' },
  Ended: { category: 'idle', label: 'Ended early' },
  Undoing: { category: 'failed', label: 'Undoing' },
  Undone: { category: 'failed', label: 'Undone' },
  Failed: { category: 'failed', label: 'Failed' },
};

/** Is true while the page's checks and commands are the watch's. Beside the run of a rotated Secret, they are that run's. */
export const watching = ({ watch, run }) => watch?.state === 'Watching' && !run;

export function watchCard(r) {
  if (!r.watch) return null;
  const { state, revision, fallback, reason, since, until, pods } = r.watch;
  const length = (Date.parse(until) - Date.parse(since)) / 1000;
  const failures = (pods?.restarts ?? 0) + (pods?.readinessFlaps ?? 0);
  return card('watch', 'Watch', badge(STATES[state] ?? { category: 'idle', label: state }),
    state === 'Watching' && svg('svg.elapsed.running', { 'aria-hidden': 'true' },
      svg('rect.track', { width: '100%', height: '100%' }),
      svg('rect.fill', { width: `${Math.min(100, Math.max(0, (100 * secondsSince(since)) / length))}%`, height: '100%' })),
    h('p', 'The watch of revision ', h('code', revision), ` began at ${clock(since)}, and was set for ${duration(length)}. `,
      state === 'Watching' && [`It has ${duration(r.watchSecondsLeft ?? 0)} left. A failure brings back `, h('code', fallback), '. '],
      state === 'Undone' && ['Production went back to ', h('code', fallback), '. '],
      failures > 0 && h('span.toned.attention', `Restarts and readiness flaps: ${failures}.`)),
    reason && h('p.note', sentence(reason)));
}
