// The library's `check`: it parses a program's options, and gives it the report as an object.
import { fileURLToPath } from 'node:url';
import { usageError } from '../../base/errors.js';
import type { CrawlOptions } from '../../crawl/options.js';
import type { SiteReport } from '../../job/report/forms/json.js';
import {
  DEFAULT_FAIL_ON,
  type FaultKind,
  type ReportOptions,
  faultKinds,
  parseReportOptions,
} from '../../job/report/options.js';
import { parseOptions, parseValue } from '../../options/parse.js';
import { flag, text, texts } from '../../options/values.js';
import { runCheck } from './check.js';
import type { CheckRequest, NOT_FOR_CHECKS } from './plan.js';

type Unused = (typeof NOT_FOR_CHECKS)[number] | 'seeds' | 'onPage' | 'shouldFollow' | 'render';

export interface CheckOptions extends Omit<CrawlOptions, Unused>, ReportOptions {
  /** Run HTML pages in Chromium. */
  render?: boolean;
  /** Make no request to other hosts. */
  offline?: boolean;
  /** Where the folder will be served. Links under it are the folder's own. Default: what its canonical links name. */
  baseUrl?: string;
  /** A file that remembers which outside links worked, so that they are not requested again for a day. */
  cache?: string;
  /** The findings that fail the check. Default: `['broken', 'anchors']`. */
  failOn?: readonly FaultKind[];
}

export interface CheckResult {
  /** The crawl finished, read at least one page, and found nothing to fail on. */
  passed: boolean;
  /** Why it did not pass, such as `3 broken links`. */
  failures: string[];
  report: SiteReport;
}

type OwnOptions = Pick<CheckRequest, 'dir' | 'fresh' | 'offline' | 'baseUrl' | 'cache'>;

const OWN_OPTIONS = { dir: text, fresh: flag, offline: flag, baseUrl: text, cache: text };

const asText = (target: unknown): unknown =>
  target instanceof URL ? (target.protocol === 'file:' ? fileURLToPath(target) : target.href) : target;

/**
 * Checks the links, assets and anchors of a site, of a folder of HTML files, or of Markdown files. It leaves no job behind unless `dir` is
 * given. If `signal` stops it, the check has not passed.
 *
 * @example
 * const { passed, report } = await check('./public', { offline: true });
 */
export async function check(
  target: string | URL | readonly (string | URL)[],
  options: CheckOptions = {},
): Promise<CheckResult> {
  if (typeof options !== 'object' || options === null) throw usageError('check needs its options as an object.');
  const { ignore, ignoreFile, accept, failOn = DEFAULT_FAIL_ON, signal, ...rest } = options;
  if (signal !== undefined && !(signal instanceof AbortSignal)) throw usageError('signal needs an AbortSignal.');
  const targets = parseValue(texts, [target].flat().map(asText), 'The URL or folder to check');
  const kinds = parseValue(faultKinds, failOn, 'failOn');
  const rules = parseReportOptions({ ignore, ignoreFile, accept });
  const { settings, others } = parseOptions<OwnOptions>(rest, OWN_OPTIONS, (name) => name);
  const hooks = { login: typeof options.login === 'function' ? options.login : undefined };
  return runCheck(
    { targets, given: settings, ignore: rules.ignore, failOn: kinds, hooks, ...others },
    { signal },
    async (job) => {
      const forms = await job.openReport(rules, kinds);
      try {
        const { failures } = forms.verdict!;
        return { passed: failures.length === 0, failures, report: await forms.asObject() };
      } finally {
        forms.close();
      }
    },
  );
}
