// `--fresh` deletes a job only once the new run can start: it has logged in, and a seed's host answers. The run then goes
// on with that session, since a site may allow only one log-in with a code.
import { setMaxListeners } from 'node:events';
import { accessSync, constants, existsSync, mkdirSync, realpathSync } from 'node:fs';
import { dirname } from 'node:path';
import { sleep } from '../base/abortable.js';
import { type Clock, steadyClock } from '../base/clock.js';
import { DraglineError, diskError, usageError } from '../base/errors.js';
import { removeOutputs } from '../base/own-files.js';
import type { BodyUse, ResponseHead } from '../fetch/exchange.js';
import { freeBodies, redirectIn } from '../load/answer.js';
import type { Judged } from '../load/judge.js';
import { Requester } from '../load/requester.js';
import { SeedRules } from '../load/seed-rules.js';
import { secretsOf } from '../options/saved.js';
import type { Settings } from '../options/settings.js';
import type { Candidate } from '../policy/candidate.js';
import { originOf, withoutRoute } from '../policy/identity.js';
import { isTransientStatus, retryWaitMs } from '../policy/retry.js';
import { rulesOfSeeds } from '../policy/scope.js';
import { LOGGED_OUT, isDenial, isHtml } from '../policy/verdict.js';
import { isJobDirectory } from '../store/job-file.js';
import { homeOf, removeRounds } from '../store/rounds.js';
import type { StoreOpener } from '../store/store.js';
import type { Resources } from './resources.js';
import type { SeedSource } from './seeds.js';

/** If none of this many hosts answers, the fault is this machine's. */
const MAX_ORIGINS_TRIED = 20;
const MAX_REDIRECTS = 5;

function assertNotNeeded({ since, from }: Settings, dir: string): void {
  for (const [flag, other] of Object.entries({ '--since': since, '--from': from })) {
    if (other === undefined || !existsSync(other) || !existsSync(dir)) continue;
    if (homeOf(realpathSync(other)) === realpathSync(dir))
      throw usageError(`--fresh would delete ${other}, which ${flag} names. Give the new job a --dir of its own.`);
  }
}

function assertWritable(dir: string): void {
  try {
    mkdirSync(dirname(dir), { recursive: true });
    accessSync(existsSync(dir) ? dir : dirname(dir), constants.W_OK);
  } catch (error) {
    throw diskError(dir, error);
  }
}

interface Fault {
  message: string;
  mayPass: boolean;
}

/** Asks for robots.txt, which a crawl may always do. Only a seed itself can show that cookies or a header have lapsed. */
async function faultAt(
  seed: Candidate,
  requester: Requester,
  { loggedIn, login, delay, ignoreRobots }: Settings,
  clock: Clock,
  signal: AbortSignal,
): Promise<Fault | undefined> {
  const testsSecret = loggedIn && login === undefined && seed.request === undefined;
  const origin = originOf(seed.url);
  const bodyUse = ({ headers }: ResponseHead): BodyUse => (testsSecret && isHtml(headers) ? 'keep' : 'skip');
  let url: string | undefined = testsSecret ? withoutRoute(seed.url) : `${origin}/robots.txt`;
  for (let redirects = 0; url !== undefined && redirects <= MAX_REDIRECTS; redirects++) {
    if (redirects > 0) await sleep(clock, delay, signal).catch(() => {});
    const { result, verdict }: Judged = await requester.ask({ url, signal, bodyUse }, 'caller');
    freeBodies(result);
    if (result.kind === 'aborted') return { message: 'The run was stopped.', mayPass: false };
    if (result.kind === 'failure') return { message: `${origin} failed. ${result.message}`, mayPass: true };
    const mayPass = isTransientStatus(result.status) && (testsSecret || !ignoreRobots);
    if (mayPass || (testsSecret && isDenial(result.status)))
      return { message: `${origin} answers ${result.status}.`, mayPass };
    if (!testsSecret) break;
    if (verdict === LOGGED_OUT || (verdict.kind === 'refusal' && verdict.sign === 'log-in page'))
      return { message: `${origin} asks for a log-in, so the session has ended or never began.`, mayPass: false };
    url = redirectIn(result, url);
  }
  return undefined;
}

async function assertAnswered(
  seeds: Candidate[],
  requester: Requester,
  { settings, dir }: Resources,
  clock: Clock,
  stop: AbortSignal,
): Promise<void> {
  const byOrigin = new Map<string, Candidate>();
  for (const seed of seeds) if (!byOrigin.has(originOf(seed.url))) byOrigin.set(originOf(seed.url), seed);
  const tried = [...byOrigin.values()].slice(0, MAX_ORIGINS_TRIED);
  for (let tries = 1; ; tries++) {
    const answered = new AbortController();
    setMaxListeners(0, answered.signal);
    const results = await Promise.all(
      tried.map(async (seed) => {
        const fault = await faultAt(seed, requester, settings, clock, answered.signal);
        if (!fault) answered.abort();
        return fault;
      }),
    );
    stop.throwIfAborted();
    if (answered.signal.aborted) return sleep(clock, settings.delay, stop);
    const faults = results.filter((fault) => fault !== undefined);
    if (tries > settings.retries || !faults.some(({ mayPass }) => mayPass)) {
      const cure = `So --fresh has left ${dir} as it was. Put that right, or choose another --dir.`;
      throw new DraglineError('unavailable', `${faults[0]!.message} ${cure}`);
    }
    await sleep(clock, retryWaitMs(tries), stop);
  }
}

/** The new job has no store yet, so its seeds' rules are held here. */
async function tryStart(resources: Resources, source: SeedSource, stop: AbortSignal): Promise<void> {
  const { settings, hooks } = resources;
  const seeds = source.peek(settings);
  const rules = new Set(rulesOfSeeds(seeds, settings.scope, { trusted: true }));
  const fetcher = resources.newFetcher();
  const clock = steadyClock();
  const close = (): void => fetcher.close();
  stop.addEventListener('abort', close);
  try {
    const requester = await Requester.open({
      fetcher,
      seedRules: new SeedRules({ hasSeedRules: async (asked) => asked.map((rule) => rules.has(rule)) }),
      job: { secrets: secretsOf(settings, source.passwords.keys()), firstSeed: source.first! },
      store: { cookies: async (domains) => domains.map(() => undefined) },
      settings,
      passwords: source.passwords,
      source: undefined,
      loginFunction: hooks.login,
      clock,
      signal: stop,
    });
    await requester.session?.start();
    // A check reports a site that is down, and its old results must never pass for new ones.
    if (!settings.check) await assertAnswered(seeds, requester, resources, clock, stop);
    resources.trial = { fetcher, requester };
  } catch (error) {
    close();
    stop.throwIfAborted();
    throw error;
  } finally {
    stop.removeEventListener('abort', close);
  }
}

export async function deleteJob(
  opener: StoreOpener,
  resources: Resources,
  seeds: SeedSource,
  stop: AbortSignal,
): Promise<void> {
  const { settings, dir } = resources;
  await opener.wipe(
    async () => {
      await removeOutputs(dir);
      await removeRounds(dir);
    },
    async () => {
      assertNotNeeded(settings, dir);
      if (!isJobDirectory(dir)) assertWritable(dir);
      stop.throwIfAborted();
      if (!resources.source) await tryStart(resources, seeds, stop);
      stop.throwIfAborted();
    },
  );
}
