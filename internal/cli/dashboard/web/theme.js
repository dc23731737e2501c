const THEMES = ['auto', 'light', 'dark'];

/** Makes a button step through the themes. Auto follows the system. */
export function offerThemes(button) {
  const use = (theme) => {
    document.documentElement.dataset.theme = theme;
    button.textContent = `Theme: ${theme}`;
    localStorage.setItem('theme', theme);
  };
  const index = () => Math.max(0, THEMES.indexOf(localStorage.getItem('theme')));
  use(THEMES[index()]);
  button.addEventListener('click', () => use(THEMES[(index() + 1) % THEMES.length]));
}
