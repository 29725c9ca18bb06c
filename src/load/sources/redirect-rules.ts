// A folder's `_redirects` file, as Netlify reads it. Cloudflare Pages and GitLab Pages read much the same.
// A line is `FROM [NAME=VALUE…] TO [STATUS[!]] [CONDITION…]`, and the first rule that matches wins.
import { unescape } from 'node:querystring';
import { readUserFile } from '../../base/user-file.js';
import type { FolderFiles } from './folder-files.js';

interface Rule {
  line: number;
  /** Present if FROM is a whole URL. */
  origin: string | undefined;
  path: RegExp;
  /** The names of the groups in `path`. */
  placeholders: string[];
  query: [name: string, value: string][];
  to: string;
  status: number;
  /** It applies even where the folder has a file. */
  isForced: boolean;
}

/** What a rule makes of one URL. The status 200 is a rewrite: `to` is served in its place. */
export interface RuleAnswer {
  line: number;
  status: number;
  to: URL;
}

const RULE = /^(https?:\/\/[^/\s]+)?(\/\S*)?((?:\s+[^\s/=]+=\S*)*)\s+(\S+)(?:\s+(\d{3})(!)?)?((?:\s+\w+=\S+)*)$/;

function patternOf(from: string): Pick<Rule, 'path' | 'placeholders'> {
  const placeholders: string[] = [];
  const source = unescape(from)
    .replace(/\/$/, '')
    .replace(/\/\*$|\*|(?<=\/):\w+(?=\/|$)|[^\w/-]/gu, (part) => {
      const name = part.endsWith('*') ? 'splat' : part.slice(part.startsWith(':') ? 1 : part.length);
      // A second splat is not allowed, and would make matching slow.
      if (name === '' || placeholders.includes(name)) return part.replace(/[$()*+.?[\\\]^{|}]/, '\\$&');
      placeholders.push(name);
      return part === '/*' ? '(?:/(.*))?' : part === '*' ? '(.*)' : '([^/]+)';
    });
  return { path: new RegExp(`^${source}/?$`), placeholders };
}

function valuesFor(
  { origin, path, placeholders, query }: Rule,
  url: URL,
  paths: string[],
): Map<string, string> | undefined {
  if (origin !== undefined && origin !== url.origin) return undefined;
  const match = paths.map((each) => path.exec(each)).find(Boolean);
  if (!match) return undefined;
  const escaped = (text = ''): string => text.replace(/[%?#]/g, encodeURIComponent);
  const values = new Map(placeholders.map((name, n) => [name, escaped(match[n + 1])]));
  for (const [name, wanted] of query) {
    const value = url.searchParams.get(name);
    if (value === null || (!wanted.startsWith(':') && value !== wanted)) return undefined;
    values.set(wanted.slice(1), escaped(value));
  }
  return values;
}

export class RedirectRules {
  /** The lines that are no rule. A host passes over them too. */
  readonly badLines: number[] = [];
  private readonly rules: Rule[] = [];

  /** Throws the file system's own error. */
  constructor(files: FolderFiles) {
    const found = files.find(['_redirects']);
    const lines = found.kind === 'file' ? readUserFile(found.path).split(/\r\n|\r|\n/) : [];
    for (const [n, text] of lines.entries()) this.addLine(text.replace(/(?:^|\s)#.*/, '').trim(), n + 1);
  }

  /** The line of a rule that answers every missing path with one page, as single-page applications have it. */
  get catchAllLine(): number | undefined {
    return this.rules.find(({ status, path, to }) => status === 200 && path.test('/\0/\0') && !to.includes(':'))?.line;
  }

  /** `inFolder` is the URL's path from the folder. Under a base path, a rule may be written with that path or without it. */
  answerFor(href: string, inFolder: string, hasFile: boolean): RuleAnswer | undefined {
    if (this.rules.length === 0) return undefined;
    const url = new URL(href);
    const paths = [...new Set([url.pathname, `/${inFolder}`])].map((path) => unescape(path));
    for (const rule of this.rules) {
      const values = hasFile && !rule.isForced ? undefined : valuesFor(rule, url, paths);
      const target = values && rule.to.replace(/:([a-z]\w*)/gi, (whole, name: string) => values.get(name) ?? whole);
      const to = target && URL.parse(target, `${url.origin}/`);
      if (to) return { line: rule.line, status: rule.status, to };
    }
    return undefined;
  }

  private addLine(text: string, line: number): void {
    if (text === '') return;
    const [, origin, from, query, to, status = '301', force, conditions] = RULE.exec(text) ?? [];
    if (to === undefined || /^\d{3}!?$/.test(to)) return void this.badLines.push(line);
    // A rule for some countries, languages or roles leaves the link as it is for other visitors.
    if (/\b(?!sign(?:ed)?=)\w+=/i.test(conditions!)) return;
    const pairs = [...new URLSearchParams(query!.trim().replace(/\s+/g, '&'))];
    this.rules.push({
      line,
      origin,
      ...patternOf(from ?? '/'),
      query: pairs,
      to,
      status: Number(status),
      isForced: !!force,
    });
  }
}
