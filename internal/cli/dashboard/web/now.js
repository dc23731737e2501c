// What a release is doing or waiting for, for how long, and what would move it.

import { h } from './dom.js';
import { ago, duration, secondsSince, sentence } from './format.js';
import { groupLink } from './page.js';
import { watching } from './watch.js';

const ADVICE = {
  'Needs approval': 'Approve lets it through this gate, and no later one.',
  Paused: 'It gets no more traffic until it is resumed. Its checks go on.',
  Frozen: 'Approve lets this one release through. kubectl haldane unfreeze lifts the freeze.',
  'Gate closed': 'A webhook has not yet said yes. Skip step overrules it.',
  'Cannot measure': 'The step is held while the provider fails, and the release is rolled back if that outlasts errorTimeout.',
  Suspended: 'Clear spec.suspend to go on.',
  'No controller': 'kubectl haldane doctor checks the installation.',
  Aborted: 'Retry releases the same revision again, from the first step.',
  Watching: 'Undo takes it out of production. End watch accepts it now.',
  Undone: 'Deploy a fix, or retry the same revision.',
  'Failed watch': 'It is still in production. Deploy a fix, or the earlier template.',
  'Rolled back': 'Deploy a fix, or retry the same revision.',
};

const EFFECTS = { NoNewRun: 'No new release starts', NoRun: 'No release runs', Halt: 'Haldane changes nothing' };

export function nowCard(r) {
  const facts = factsOf(r).filter(Boolean);
  const blocker = r.problems?.find((p) => EFFECTS[p.effect]);
  const [message, hint] = blocker ? [blocker.message, consequence(blocker)] : [r.message, advice(r)];
  const others = r.problems?.filter((p) => p !== blocker);
  return h('section.now', { 'data-key': 'now', 'aria-label': 'Now' },
    h(`div.callout.lead.${r.standing.category}`,
      h('div', h('p.message', sentence(message)), hint && h('p.advice', hint)),
      h('dl.facts', facts.map(([title, value]) => h('div', h('dt', title), h('dd', value))))),
    blocker && r.run > 0 && r.message !== message && h('p.callout.idle', h('strong', `Run ${r.run}`), ' ', r.message),
    others?.map((p) => h('p.callout.attention', h('strong', p.reason), ' ', p.message, EFFECTS[p.effect] && h('span.muted', ` · ${consequence(p)}`))),
    r.freeze && freeze(r.freeze),
    pendingCallout(r.pending));
}

export const pendingCallout = (pending) => pending &&
  h('p.callout.running', h('strong', pending.verb), ` from ${pending.by} is waiting for the controller to answer.`);

const consequence = (problem) => `${EFFECTS[problem.effect]} until this is mended.`;

function advice(r) {
  const why = { 'Held by group': 'what it waits for', 'Back with group': 'why it was rolled back' }[r.standing.label];
  if (why && r.group) return ['See ', groupLink(r.namespace, r.group), ` for ${why}.`];
  if (r.standing.label !== 'Failing checks') return ADVICE[r.standing.label];
  const left = r.threshold - r.failedChecks;
  return `It is ${watching(r) ? 'undone' : 'rolled back'} after ${left} more failed ${left === 1 ? 'round' : 'rounds'}.`;
}

function factsOf({ run, timers, secondsLeft, standing, steps, history, group, watchSecondsLeft }) {
  if (!run && timers.nextCheck) return [['Next check in', duration(-secondsSince(timers.nextCheck))], ['Watch left', duration(watchSecondsLeft ?? 0)]];
  if (!run) return [history?.[0]?.endedAt && ['Last run ended', ago(history[0].endedAt)]];
  const waited = timers.heldSince ?? timers.waitingSince;
  const untimed = group || standing.category === 'attention' || steps.some((step) => step.gate && step.state !== 'Done');
  return [
    waited && ['Has waited', duration(secondsSince(waited))],
    timers.waitingSince && ['Deadline in', duration(timers.deadlineSeconds - secondsSince(timers.waitingSince))],
    timers.nextCheck && ['Next check in', duration(-secondsSince(timers.nextCheck))],
    secondsLeft > 0 && [untimed ? 'Left, at least' : 'Left, about', duration(secondsLeft)],
    watchSecondsLeft > 0 && ['Then watched for', duration(watchSecondsLeft)],
  ];
}

function freeze({ cluster, by, reason, since }) {
  return h('p.callout.attention', h('strong', `The ${cluster ? 'cluster' : 'namespace'} is frozen`),
    by && ` by ${by}`, reason && ` (${reason})`, ', since ', ago(since), '. New releases wait for approval.');
}
