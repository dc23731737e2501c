import { h } from './dom.js';

/** Is a titled section of a release's page. aside stands opposite the title. */
export const card = (key, title, aside, ...content) =>
  h('section.card', { 'data-key': key }, h('header', h('h2', title), h('span.aside', aside)), content);

export const blank = (text) => h('p.blank', text);
