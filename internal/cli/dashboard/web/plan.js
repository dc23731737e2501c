// The analysis that a policy and the Canary amount to, and where each part came from.

import { card } from './card.js';
import { h } from './dom.js';

export function planCard({ policy, plan }) {
  return plan?.parts && card('plan', 'Analysis in force', ['CanaryPolicy ', h('code', policy)],
    h('table.parts',
      h('thead', h('tr', ['Part', 'Value', 'From'].map((title) => h('th', { scope: 'col' }, title)))),
      h('tbody', plan.parts.map(row))));
}

function row({ field, name, value, ...origin }) {
  return h('tr', h('td', name ? [h('span.muted', `${field.replace(/s$/, '')} `), name] : field), h('td', h('code', value)), h('td', from(origin)));
}

function from({ from: source, locked, overrides }) {
  if (source === 'CanaryPolicy') return h('span.muted', locked ? 'The policy, locked' : 'The policy');
  return overrides ? 'The Canary, in place of the policy’s' : 'The Canary';
}
