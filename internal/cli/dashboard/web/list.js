import { arrange, h, patch } from './dom.js';
import { ago, agoText, badge, images, progress, sentence, weight } from './format.js';

// In the order in which they are listed.
const CATEGORIES = { attention: 'Need attention', running: 'In progress', failed: 'Rolled back', settled: 'Settled' };
const RANKS = Object.keys(CATEGORIES);

/** Is the page of all Canaries and groups. from is the id of the page before, and onAddress hears each address that the filters make. */
export function listPage(from, onAddress) {
  return new ListPage(from, onAddress);
}

class ListPage {
  path = 'canaries';
  /** Each one's row, its words for the filter, and its element once it has been shown. */
  #entries = new Map();
  #sorted = [];
  #category;
  #from;
  #onAddress;
  #search = h('input', { type: 'search', placeholder: 'Filter by name, namespace, image or message', 'aria-label': 'Filter', spellcheck: 'false' });
  #tabs = h('div.tabs', { role: 'group', 'aria-label': 'State' });
  #rows = h('ul.rows');
  #empty = h('p.empty', { role: 'status' }, 'Loading…');
  element = h('div.list',
    h('div.toolbar', h('h1', 'Canaries'), this.#tabs, this.#search),
    h('div.card.flush',
      h('div.row.headings', { 'aria-hidden': 'true' }, ['Canary', 'State', 'Step', 'Traffic', 'Image', 'Now', 'Changed'].map((title) => h('span', title))),
      this.#rows, this.#empty),
    h('p.keys', h('kbd', '/'), ' filter', h('kbd', '↑'), h('kbd', '↓'), ' move', h('kbd', 'Enter'), ' open', h('kbd', 'Esc'), ' back'));

  constructor(from, onAddress) {
    const filters = new URLSearchParams(location.hash.split('?')[1]);
    [this.#from, this.#onAddress, this.#search.value] = [from, onAddress, filters.get('q') ?? ''];
    this.#category = RANKS.find((category) => category === filters.get('state')) ?? '';
    onAddress(this.#address());
    this.#search.addEventListener('input', () => this.#refilter());
    this.#tabs.addEventListener('click', ({ target }) => {
      this.#category = target.closest('button')?.dataset.key ?? this.#category;
      this.#refilter();
    });
  }

  update({ list }, first) {
    if (!list) return;
    if (first) this.#entries.clear();
    list.gone?.forEach((id) => this.#entries.delete(id));
    for (const row of [...(list.rows ?? []), ...(list.groups ?? [])]) {
      const id = `${row.namespace}/${nameOf(row)}`;
      const element = this.#entries.get(id)?.element;
      if (element) patch(element, link(row));
      const group = row.group && `group/${row.group}`;
      const words = [id, row.standing.label, row.revision, nowOf(row), row.images, row.members, group].join(' ').toLowerCase();
      this.#entries.set(id, { id, row, words, element, rank: RANKS.indexOf(row.standing.category) });
    }
    this.#sorted = [...this.#entries.values()].sort((a, b) => a.rank - b.rank || (a.id < b.id ? -1 : 1));
    this.#draw();
    this.#entries.get(this.#from)?.element?.firstChild.focus();
    this.#from = undefined;
  }

  tick() {
    for (const time of this.#rows.querySelectorAll('time')) {
      const text = agoText(time.dateTime);
      if (time.textContent !== text) time.textContent = text;
    }
  }

  press(event) {
    const typing = event.target === this.#search;
    const item = event.target.closest('.rows li');
    const key = typing ? event.key : ({ j: 'ArrowDown', k: 'ArrowUp' }[event.key] ?? event.key);
    if (key === '/' && !typing) this.#search.select();
    else if (key === 'ArrowDown') (item ? item.nextSibling : this.#rows.firstChild)?.firstChild.focus();
    else if (key === 'ArrowUp' && item) (item.previousSibling?.firstChild ?? this.#search).focus();
    else if (key === 'Enter' && typing) this.#rows.querySelector('a')?.click();
    else return;
    event.preventDefault();
  }

  #address() {
    const filters = Object.entries({ q: this.#search.value, state: this.#category }).filter(([, value]) => value);
    return filters.length ? `#/?${new URLSearchParams(filters)}` : '#/';
  }

  #refilter() {
    this.#draw();
    history.replaceState(null, '', this.#address());
    this.#onAddress(this.#address());
  }

  #draw() {
    const terms = this.#search.value.toLowerCase().split(/\s+/);
    const found = this.#sorted.filter(({ words }) => terms.every((term) => words.includes(term)));
    const within = (category) => found.filter(({ row }) => !category || row.standing.category === category);
    patch(this.#tabs, [['', 'All'], ...Object.entries(CATEGORIES)].map(([category, title]) =>
      h('button', { type: 'button', 'data-key': category, 'aria-pressed': String(category === this.#category) },
        category ? h(`span.dot.${category}`, title) : title, ' ', h('span.count', within(category).length))));
    const shown = within(this.#category);
    arrange(this.#rows, shown.map((entry) => (entry.element ??= h('li', link(entry.row)))));
    this.#empty.hidden = shown.length > 0;
    patch(this.#empty, this.#entries.size ? 'No Canary matches.' : ['There are no Canaries here. ', h('code', 'kubectl haldane init DEPLOYMENT'), ' prints one.']);
  }
}

// At rest, a problem says more than the last outcome does.
const nowOf = (row) => (row.problems?.find((p) => !(row.run || row.release) || p.effect !== 'None') ?? row).message;

// Only the row of a group has members.
const nameOf = (row) => (row.members ? `group/${row.name}` : row.name);

function link(row) {
  const id = `${row.namespace}/${nameOf(row)}`;
  return h('a.row', { href: `#/${id}` },
    h('span.name', { title: id }, h('span.muted', `${row.namespace}/`), h('strong', nameOf(row)),
      row.group && h('span.muted', ` in ${row.group}`)),
    h('span.state', badge(row.standing)),
    row.members ? groupCells(row) : canaryCells(row),
    h('span.message', { title: nowOf(row) }, sentence(nowOf(row))),
    h('span.changed', row.changedAt && ago(row.changedAt)));
}

const canaryCells = (row) => [
  h('span.step', row.run > 0 && progress('step', row.step ?? row.stepCount, row.stepCount, row.standing)),
  h('span.weight', (row.run > 0 || row.weight > 0) && weight(row)),
  images(row.images),
];

function groupCells({ stage, stageCount, standing, members }) {
  const order = members.map((names) => names.join(', ')).join(' → ');
  return [
    h('span.step', stage > 0 && progress('stage', stage, stageCount, standing)),
    h('span.weight'),
    h('span.members.muted', { title: order }, order),
  ];
}
