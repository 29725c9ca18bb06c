import { describe, expect, it } from 'vitest';
import { Renderer } from '../../src/render/renderer.ts';
import { hasChromium } from '../support/chromium.ts';

const SETTINGS = { userAgent: 'test', insecure: false, mayBeRoot: true, timeoutMs: 600_000, maxBytes: 1e6 };

/** Starts renders of a page whose one request is never answered. */
function startRenders(renderer, count) {
  let onRequest;
  const requested = new Promise((resolve) => (onRequest = resolve));
  const network = { fetch: () => new Promise(() => onRequest()), cookiesOf: async () => [], heldMs: 0 };
  const body = Buffer.from('<script src="/never.js"></script>');
  const document = { status: 200, headers: { 'content-type': 'text/html' }, body };
  const ended = [];
  for (let n = 0; n < count; n++)
    void renderer
      .render({ url: `http://127.0.0.1/${n}`, document, newNetwork: () => network })
      .then(({ kind }) => ended.push(kind));
  return { requested, ended };
}

describe.runIf(hasChromium)('closing the renderer', () => {
  it('ends the renders that are running and those that wait for a tab', async () => {
    const renderer = new Renderer(SETTINGS);
    const { requested, ended } = startRenders(renderer, 20);
    await requested;
    await renderer.close();
    expect(ended).toEqual(Array(20).fill('failure'));
  });

  it('ends the renders that wait for Chromium to start', async () => {
    const renderer = new Renderer(SETTINGS);
    const { ended } = startRenders(renderer, 3);
    await renderer.close();
    expect(ended).toEqual(Array(3).fill('failure'));
  });
});
