// The page of one CanaryGroup.

import { blank, card } from './card.js';
import { ask, buttonsFor, offered } from './commands.js';
import { h } from './dom.js';
import { ago, badge, images, sentence } from './format.js';
import { commandLine, when } from './history.js';
import { pendingCallout } from './now.js';
import { heading, objectPage } from './page.js';
import { membersOf, stagesCard, stateBadge } from './stages.js';

// What approve does, by the hold.
const APPROVALS = {
  Freeze: 'lets this one release through the freeze',
  Window: 'starts the release outside its windows',
  Queue: 'starts the release ahead of the queue',
  Version: 'starts the release with the versions as they are',
  Member: 'goes on without the member that holds the release',
};

const approval = (g) => APPROVALS[g.hold] ?? 'lets each member through the gate that it waits at';

// In the order of the buttons.
const verbsOf = (g) => ({
  approve: { label: 'Approve', style: 'main', effect: `This ${approval(g)}.` },
  retry: {
    label: 'Retry', style: 'main',
    effect: 'The set that was taken back is released again, with every check and gate.',
  },
  undo: {
    label: 'Undo', risky: true,
    effect: 'These members return to what they ran before, the last stage first. There is no analysis.',
  },
  abort: {
    label: 'Abort', style: 'danger', risky: true,
    effect: 'The members on trial roll back, and later stages do not start. Those already promoted ' +
      (g.onFailure === 'Stop' ? 'stay in production.' : 'are undone.'),
  },
});

const OUTCOMES = {
  Promoted: { category: 'settled', label: 'Promoted' },
  RolledBack: { category: 'failed', label: 'Rolled back' },
  Stopped: { category: 'attention', label: 'Stopped' },
};

/** back is the address of the list. */
export function groupPage(namespace, name, back) {
  const [id, path] = [`${namespace}/group/${name}`, `groups/${namespace}/${name}`];
  return objectPage({
    id, path, back,
    content: ({ group: g, missing }) => [
      heading({
        namespace, title: `group/${name}`, back, standing: g?.standing, about: g && about(g),
        buttons: g && buttonsFor(g, Object.entries(verbsOf(g)).filter(([verb]) => offered(g, verb))),
      }),
      g ? [nowCard(g), stagesCard(g), historyCard(g)] : absent(missing),
    ],
    onCommand: ({ group: g }, { verb }) => ask(path, id, offered(g, verb), verbsOf(g)[verb], affected(g, verb)),
  });
}

const absent = (missing) =>
  h('p.empty', missing ? 'This dashboard sees no such CanaryGroup. It will appear here if it is made.' : 'Loading…');

const about = (g) => [
  `${g.stageCount} ${g.stageCount === 1 ? 'stage' : 'stages'} · onFailure ${g.onFailure}`,
  g.version && ` · version ${g.version}`,
  g.release > 0 && [` · release ${g.release}, started `, ago(g.startedAt)],
];

function affected(g, verb) {
  const concerned = (m) => (verb === 'approve' && !APPROVALS[g.hold] ? m.needsApproval : m.state !== 'Unchanged');
  const all = membersOf(g);
  const members = verb === 'undo' ? all.filter((m) => m.inProduction).reverse() : all.filter(concerned);
  return h('ul', members.map((m) => h('li', h('strong', m.name), ' ', images(m.images))));
}

function advice(g) {
  if (offered(g, 'approve')) return `Approve ${approval(g)}.`;
  if (!offered(g, 'retry')) return undefined;
  return `Deploy a fix, or retry the same set.${offered(g, 'undo') ? ' Undo takes the promoted members back.' : ''}`;
}

function nowCard(g) {
  const hint = advice(g);
  const failure = g.failure && !g.message.includes(g.failure.reason) && g.failure.reason;
  return h('section.now', { 'data-key': 'now', 'aria-label': 'Now' },
    h(`div.callout.lead.${g.standing.category}`,
      h('div', h('p.message', sentence(g.message)), hint && h('p.advice', hint))),
    failure && h('p.callout.failed', h('strong', 'Failure'), ' ', failure),
    g.problems?.map((p) => h('p.callout.attention', h('strong', p.reason), ' ', p.message)),
    pendingCallout(g.pending));
}

function historyCard({ history }) {
  const none = 'There has been no release yet. A change to a member starts one.';
  return card('history', 'History', null, history ? h('ol.runs', history.map(entry)) : blank(none));
}

function entry(release) {
  const { id, outcome, version, members = [], reason, commands } = release;
  const standing = OUTCOMES[outcome] ?? { category: outcome ? 'idle' : 'running', label: outcome ?? 'Under way' };
  const part = ({ name, state }, i) =>
    [i > 0 && ', ', name, state !== outcome && h('span.muted', stateBadge({ state }).label.toLowerCase())];
  return h('li', { 'data-key': id },
    h('span.muted', `Release ${id}`),
    h('span', badge(standing)),
    h('span.what', version && [h('code', version), ' '], members.map(part)),
    h('div.why', outcome && h('p', sentence(reason)), commands?.map(commandLine)),
    when(release));
}
