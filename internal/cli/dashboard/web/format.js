import { h, svg } from './dom.js';

const digits = new Intl.NumberFormat('en', { maximumSignificantDigits: 12 });
const clockFormat = new Intl.DateTimeFormat(undefined, { timeStyle: 'medium', hourCycle: 'h23' });

export const number = (value, unit = '') => digits.format(value) + (unit && unit !== '%' ? ` ${unit}` : unit);

export const clock = (time) => clockFormat.format(new Date(time));

export const secondsSince = (time) => (Date.now() - Date.parse(time)) / 1000;

export function duration(seconds) {
  const s = Math.max(0, Math.round(seconds));
  if (s < 100) return `${s} s`;
  if (s < 100 * 60) return `${Math.round(s / 60)} min`;
  return s < 48 * 3600 ? `${Math.round(s / 3600)} h` : `${Math.round(s / 86400)} days`;
}

export const agoText = (time) => `${duration(secondsSince(time))} ago`;

export const ago = (time) => h('time', { datetime: time, title: time }, agoText(time));

/** Messages are clauses, and here each stands alone. */
export const sentence = (text = '') => text.charAt(0).toUpperCase() + text.slice(1);

/** Shows images without their registry and with a short digest. The whole is in the tooltip. */
export function images(list = []) {
  const short = (image) => image.split('/').pop().replace(/(@\w+:\w{8})\w+$/, '$1');
  return h('code.images', { title: list.join('\n') }, h('bdi', list.map(short).join(', ')));
}

export const badge = ({ category, label }) => h(`span.badge.${category}`, label);

/** Is a bar and its figures, such as 2/5. unit is what is counted. */
export const progress = (unit, at, count, { category }) => [
  svg(`svg.progress.${category}`, { 'aria-hidden': 'true' },
    svg('rect.track', { width: '100%', height: '100%' }),
    svg('rect.fill', { width: `${(100 * at) / Math.max(count, 1)}%`, height: '100%' })),
  h('span.unseen', `${unit} `), `${at}/${count}`,
];

/** Keeps a step's 100% of a few requests from looking like all of them. */
export const weight = ({ weight: percent, match }) => [
  `${percent}%`, match && h('span.muted', { 'aria-hidden': 'true', title: match }, ' match'),
  h('span.unseen', match ? ' of matching requests' : ' of traffic'),
];
