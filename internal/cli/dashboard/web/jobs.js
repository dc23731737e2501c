import { card } from './card.js';
import { h } from './dom.js';
import { ago, badge, sentence } from './format.js';

const STATES = {
  Pending: { category: 'running', label: 'Starting' },
  Running: { category: 'running', label: 'Running' },
  Passed: { category: 'settled', label: 'Passed' },
  Failed: { category: 'failed', label: 'Failed' },
  TimedOut: { category: 'failed', label: 'Timed out' },
  Cancelled: { category: 'idle', label: 'Cancelled' },
};

/** Lists the Jobs of the latest run's hooks, if it has any. */
export const jobsCard = ({ jobs }) => jobs && card('jobs', 'Jobs', `run ${jobs.at(-1).run}`, h('ol.runs', jobs.map(entry)));

function entry(job) {
  return h('li', { 'data-key': job.name },
    h('span.muted', job.step?.index ? `Step ${job.step.index}` : job.step?.weight ? `At ${job.step.weight}%` : sentence(job.type)),
    h('span', badge(STATES[job.state] ?? { category: 'idle', label: job.state })),
    h('span.what', job.hook, ' ', h('code.muted', job.name)),
    h('div.why', job.message && h('p', `It ${job.message}`)),
    h('span.when', 'began ', ago(job.requestedAt)));
}
