// The scripts that tell whether a page has more to do. The watcher alone runs among the page's own scripts, before any
// of them. It leaves no global: the isolated world talks to it by events on `performance`, which both worlds share.

export interface PendingWork {
  /** In how long its next timer or frame is due. Absent if it waits for none. */
  dueInMs?: number;
  /** How long ago it set the oldest of its short timeouts that has yet to fire. Absent if there is none. */
  timeoutAgeMs?: number;
  /** It has begun work whose end cannot be seen, such as that of a frame, a worker, a database or an animation. */
  isUnseen: boolean;
  /** The start of the text of its main part. */
  text: string;
  /** Whether the selector of `--wait-for` matches. It is true if there is none. */
  isMatched: boolean;
}

const SHORT_TIMEOUT_MS = 500;

/** Each task that the page schedules is followed by one of ours, which takes it off the list. */
export const WATCHER = `(() => {
  if (window !== top) return;
  const { setTimeout, CustomEvent, performance } = window;
  const now = performance.now.bind(performance);
  const pending = new Map();
  let isUnseen = false;
  let hasEnded = false;
  let messages = 0;
  const watch = (owner, name, note) => {
    if (!owner?.[name]) return;
    const trap = (call) => (native, ...rest) => {
      if (hasEnded && call === Reflect.apply && owner === window) return 0;
      const result = call(native, ...rest);
      note(result, rest[1], native);
      return result;
    };
    owner[name] = new Proxy(owner[name], { apply: trap(Reflect.apply), construct: trap(Reflect.construct) });
  };
  for (const [kind, start, cancel] of [
    ['timer', 'setTimeout', 'clearTimeout'],
    ['timer', 'setInterval', 'clearInterval'],
    ['frame', 'requestAnimationFrame', 'cancelAnimationFrame'],
    ['idle', 'requestIdleCallback', 'cancelIdleCallback'],
  ]) {
    const end = window[cancel].bind(window);
    watch(window, start, (id, args, native) => {
      const delay = (kind === 'timer' && Number(args[1])) || 0;
      const setAt = start === 'setTimeout' && delay <= ${SHORT_TIMEOUT_MS} ? now() : Infinity;
      pending.set(kind + id, { dueAt: now() + delay, setAt, end: () => end(id) });
      if (start !== 'setInterval') native(() => pending.delete(kind + id), args[1]);
    });
    watch(window, cancel, (_, [id]) => pending.delete(kind + id));
  }
  const awaitSilence = () =>
    setTimeout(() => {
      messages = messages > 1 ? 1 : 0;
      if (messages > 0 && !hasEnded) awaitSilence();
    }, 20);
  for (const owner of [window, MessagePort.prototype])
    watch(owner, 'postMessage', () => {
      if (messages++ === 0) awaitSilence();
    });
  for (const [owner, ...names] of [
    [window, 'Worker', 'SharedWorker', 'WebSocket', 'EventSource', 'BroadcastChannel'],
    [IDBFactory.prototype, 'open'],
    [window.CacheStorage?.prototype, 'open', 'match'],
    [window.Scheduler?.prototype, 'postTask', 'yield'],
    [window.SubtleCrypto?.prototype, 'decrypt', 'deriveKey', 'digest'],
    [WebAssembly, 'compile', 'compileStreaming', 'instantiate', 'instantiateStreaming'],
  ])
    for (const name of names) watch(owner, name, () => (isUnseen = true));

  performance.addEventListener('dragline-ask', () => {
    let dueAt = messages > 0 ? 0 : Infinity;
    let setAt = Infinity;
    for (const task of pending.values()) [dueAt, setAt] = [Math.min(dueAt, task.dueAt), Math.min(setAt, task.setAt)];
    const detail = [Math.max(dueAt - now(), 0), now() - setAt, isUnseen].join();
    performance.dispatchEvent(new CustomEvent('dragline-answer', { detail }));
  });
  performance.addEventListener('dragline-end', () => {
    hasEnded = true;
    for (const task of pending.values()) task.end();
  });
})()`;

/** Gives the PendingWork, after the page's timers that are due have run. Throws for a bad selector. */
export const pendingWorkExpression = (selector: string | undefined, textLength: number): string => `(async () => {
  await new Promise((go) => setTimeout(go));
  const find = (css) => Document.prototype.querySelector.call(document, css);
  let answer = '';
  performance.addEventListener('dragline-answer', ({ detail }) => (answer = String(detail)), { once: true });
  performance.dispatchEvent(new Event('dragline-ask'));
  const [dueInMs, timeoutAgeMs] = answer.split(',').map(parseFloat).map((ms) => (Number.isFinite(ms) ? ms : undefined));
  return {
    dueInMs,
    timeoutAgeMs,
    isUnseen: !answer.endsWith('false') || window.length > 0 || Document.prototype.getAnimations.call(document).length > 0,
    text: ((find('main, [role=main]') ?? find('body'))?.innerText ?? '').trim().slice(0, ${textLength}),
    isMatched: ${selector === undefined} || find(${JSON.stringify(selector ?? '*')}) !== null,
  };
})()`;

/** Ends a page that waits for nothing but timers. Opening the document anew removes its nodes and all their listeners. */
export const END_PAGE = `(() => {
  performance.dispatchEvent(new Event('dragline-end'));
  Document.prototype.open.call(document);
  Document.prototype.close.call(document);
  return true;
})()`;
