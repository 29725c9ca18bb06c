// What the soak has beside its mixed site: walls that go up in mid-run, shells that only scripts fill, and a calendar.
import { SITES } from './endless-sites.js';
import { hostAddress, pageWith, startSite } from './site.js';

const BOT_CHECK = '<title>Wait</title><script id="anubis_challenge">{}</script><p>One moment</p>';
const WALLS = [{ status: 403 }, { status: 503 }, { headers: { 'content-type': 'text/html' }, body: BOT_CHECK }];
/** A host whose very first page is refused has no wall, as far as anyone can tell. */
const LEAST_REQUESTS_BEFORE_WALL = 10;
const CALENDAR = SITES['calendar, by query'];

/** In one run, each host may put up a wall after some requests. It stays until the next run. */
export class Walls {
  #planned = new Map();
  raised = 0;

  /** `share` of the hosts get a wall, within so many requests. */
  plan(seeds, share, within, random) {
    const walled = seeds.filter(() => random() < share);
    const wall = () => ({
      reply: WALLS[Math.floor(random() * WALLS.length)],
      requestsLeft: LEAST_REQUESTS_BEFORE_WALL + Math.floor(random() * within),
    });
    this.#planned = new Map(walled.map((seed) => [new URL(seed).host, wall()]));
  }

  get isAnyUp() {
    return [...this.#planned.values()].some(({ requestsLeft }) => requestsLeft < 0);
  }

  replyTo({ url, headers }) {
    const wall = this.#planned.get(headers.host);
    if (!wall || url === '/robots.txt' || --wall.requestsLeft >= 0) return undefined;
    if (wall.requestsLeft === -1) this.raised++;
    return wall.reply;
  }
}

const SHELL = `<!doctype html><title>App</title><div id=root></div>
  <script>fetch('/data' + location.pathname).then((reply) => reply.json()).then((html) => (root.innerHTML = html))</script>`;

/** A shell's text and its links to the next two are in its data. */
function application(path, shells) {
  const [, data, number] = /^(\/data)?\/app\/(\d+)$/.exec(path) ?? [];
  if (!data) return number && SHELL;
  const next = [1, 2].map((child) => 2 * number + child).filter((n) => n < shells);
  const html = pageWith(
    next.map((n) => `/app/${n}`),
    `Shell ${number} has kelp in it. `.repeat(12),
  );
  return { headers: { 'content-type': 'application/json' }, body: JSON.stringify(html) };
}

const calendar = (path) =>
  /^\/(?:$|cal\?|event\?)/.test(path) ? CALENDAR.answer(new URL(path, 'http://site')) : undefined;

export async function startShellsAndCalendar(shells) {
  const site = await startSite(
    ({ host, path }) => (host === hostAddress(0) ? calendar(path) : application(path, shells)),
    {
      hosts: 2,
    },
  );
  return {
    seeds: [site.url('/'), ...(shells > 0 ? [site.url('/app/0', 1)] : [])],
    calendar: site.url('/'),
    events: CALENDAR.realPages,
    requests: () => site.requests.length,
    stop: () => site.stop(),
  };
}
