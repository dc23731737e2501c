// The key comes in the address, and is kept in storage that only this origin, port included, can read.

let key = localStorage.getItem('key');

/** Takes the key out of the address, so that it is not in a screenshot or a link that is passed on. */
export function takeKey() {
  const given = location.hash.match(/^#key=(\w+)$/)?.[1];
  if (!given) return;
  localStorage.setItem('key', (key = given));
  history.replaceState(null, '', '#/');
}

async function request(path, options) {
  const response = await fetch(`api/${path}`, { ...options, headers: { Authorization: `Bearer ${key}` } });
  if (!response.ok) throw new Error((await response.text()).trim(), { cause: response.status });
  return response;
}

/** Sends a command, and returns the controller's answer. A refusal is thrown. */
export async function send(path, command) {
  return (await request(`${path}/commands`, { method: 'POST', body: JSON.stringify(command) })).json();
}

const RETRY_MS = 2000;

/** Calls onFrame(frame, first) for each frame of a stream until signal aborts. It connects again after onError. */
export async function follow(path, signal, onFrame, onError) {
  while (!signal.aborted) {
    try {
      let first = true;
      for await (const line of lines(await request(path, { signal }))) {
        const frame = JSON.parse(line);
        onFrame(frame, first);
        first &&= !frame.list;
      }
      throw new Error('the stream ended');
    } catch (error) {
      if (signal.aborted) return;
      onError(error);
    }
    await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
    key = localStorage.getItem('key'); // another tab may have been given a newer one
  }
}

async function* lines(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  for (let rest = ''; ; ) {
    const { value, done } = await reader.read();
    if (done) return;
    const whole = (rest + value).split('\n');
    rest = whole.pop();
    yield* whole;
  }
}
